find_package(Catch2 2 REQUIRED)
find_path(WEFT_CUDA_HEADERS cuda.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)

add_library(weft_test_main OBJECT support/main.cpp)
target_link_libraries(weft_test_main PUBLIC Catch2::Catch2 weft::weft)
target_include_directories(weft_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# weft_add_run(<name> <command>...): a test with the IR verified and a cache in the build folder.
function(weft_add_run name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_property(TEST ${name} PROPERTY ENVIRONMENT WEFT_VERIFY=1 WEFT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

# weft_add_test(<name> <source>...): the Catch2 program test_<name>, as one test.
function(weft_add_test name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE weft_test_main)
  target_compile_options(test_${name} PRIVATE -O0)
  weft_add_run(${name} test_${name})
endfunction()

add_subdirectory(api)
add_subdirectory(artifact)
add_subdirectory(compiler)
add_subdirectory(data)
add_subdirectory(files)
add_subdirectory(gpu)
add_subdirectory(install)
add_subdirectory(nn)
add_subdirectory(passes)
add_subdirectory(pytorch)
add_subdirectory(sequences)
add_subdirectory(simulator)
add_subdirectory(training)
