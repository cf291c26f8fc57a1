# fashion_mnist/classify.c needs the trained model, so fashion_mnist/run compiles it.
add_executable(fashion-train fashion_mnist/train.cpp)
target_link_libraries(fashion-train PRIVATE weft::weft)

find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(stb IMPORTED_TARGET stb)
endif()
if(stb_FOUND)
  add_executable(example-resnet resnet/main.cpp)
  target_link_libraries(example-resnet PRIVATE weft::weft PkgConfig::stb)
endif()
