# fashion_mnist/classify.c needs the trained model, so fashion_mnist/run compiles it.
add_executable(fashion-train fashion_mnist/train.cpp)
target_link_libraries(fashion-train PRIVATE weft::weft)

# weft_add_example(<name> <source>...): the program example-<name>, which `./dev example` runs.
function(weft_add_example name)
  add_executable(example-${name} ${name}/main.cpp ${ARGN})
  target_link_libraries(example-${name} PRIVATE weft::weft)
endfunction()

weft_add_example(alexnet)
add_subdirectory(streaming)

find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(stb IMPORTED_TARGET stb)
endif()
if(stb_FOUND)
  weft_add_example(resnet)
  target_link_libraries(example-resnet PRIVATE PkgConfig::stb)
endif()

weft_add_example(language_model)

if(PkgConfig_FOUND)
  pkg_check_modules(pcre2 IMPORTED_TARGET libpcre2-8)
endif()
if(pcre2_FOUND)
  find_package(nlohmann_json 3 REQUIRED)
  weft_add_example(gpt2 gpt2/tokenizer.cpp)
  target_link_libraries(example-gpt2 PRIVATE nlohmann_json::nlohmann_json PkgConfig::pcre2)
endif()
