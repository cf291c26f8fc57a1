# fashion_mnist/classify.c needs the trained model, so fashion_mnist/run compiles it.
add_executable(fashion-train fashion_mnist/train.cpp)
target_link_libraries(fashion-train PRIVATE weft::weft)

# weft_add_example(<name> <source>...): the program example-<name>, which `./dev example` runs.
function(weft_add_example name)
  add_executable(example-${name} ${name}/main.cpp ${ARGN})
  target_link_libraries(example-${name} PRIVATE weft::weft)
endfunction()

weft_add_example(alexnet)

find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(stb IMPORTED_TARGET stb)
endif()
if(stb_FOUND)
  weft_add_example(resnet)
  target_link_libraries(example-resnet PRIVATE PkgConfig::stb)
endif()
