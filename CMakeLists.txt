cmake_minimum_required(VERSION 4.4)
project(weft VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "A lazy tensor compiler for C++20")

option(WEFT_BUILD_TESTS "Build the tests, which need Catch2 2" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_BENCHMARKS "Build weft-bench" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

# Clang 22 serves too, over GCC 16's standard library.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Weft needs GCC 16, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

# Weft is written in C++23. Its public headers keep to C++20, which is all that it asks of users.
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
add_compile_options(-Wall -Wextra -Wno-unused-parameter -ffunction-sections -fdata-sections)

find_package(Boost 1.74 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
include(GNUInstallDirs)
include(cmake/FileLibraries.cmake)
include(cmake/Layers.cmake)
include(cmake/Mlir.cmake)
include(cmake/weft-model.cmake)

add_subdirectory(runtime)
add_subdirectory(ir/graph)
add_subdirectory(ir/dialect)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(frontend)
add_subdirectory(nn)

# The library that users link, with LLVM hidden inside.
add_library(weft SHARED $<TARGET_OBJECTS:weft_runtime> $<TARGET_OBJECTS:weft_graph>
                        $<TARGET_OBJECTS:weft_frontend> $<TARGET_OBJECTS:weft_nn>)
add_library(weft::weft ALIAS weft)
weft_expose(weft weft.h runtime ir/graph frontend nn)
target_compile_features(weft PUBLIC cxx_std_20)
target_link_libraries(weft PUBLIC Boost::headers PRIVATE weft_codegen weft_file_libraries ZLIB::ZLIB)
target_link_options(weft PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map,-Bsymbolic-functions,--no-undefined)
set_target_properties(weft PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_subdirectory(tools)
include(cmake/Install.cmake)

if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
