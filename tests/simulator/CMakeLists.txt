# libcuda.so.1, alone in its folder, so that LD_LIBRARY_PATH=$<TARGET_FILE_DIR:weft_simulator>
# selects it and nothing else.
add_library(weft_simulator SHARED
  driver/capture.cpp driver/context.cpp driver/memory_calls.cpp driver/module_calls.cpp
  driver/stream_calls.cpp driver/streams.cpp
  instructions/collective.cpp instructions/comparison.cpp instructions/control.cpp
  instructions/conversion.cpp instructions/decoding.cpp instructions/floating.cpp
  instructions/formats.cpp instructions/integer.cpp instructions/matrix.cpp instructions/memory.cpp
  instructions/move.cpp
  machine/block_memory.cpp machine/heap.cpp machine/launch.cpp machine/races.cpp machine/warp.cpp
  ptx/builder.cpp ptx/lexer.cpp ptx/parser.cpp ptx/type.cpp)
set_target_properties(weft_simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
target_include_directories(weft_simulator PUBLIC ..)
target_link_libraries(weft_simulator PRIVATE Threads::Threads)
target_link_options(weft_simulator PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--no-undefined)
target_compile_options(weft_simulator PRIVATE
  -O2 -ffp-contract=off -fno-math-errno -fno-semantic-interposition)

# A warp's lanes run across the host's, where the host has the instructions.
include(CheckCSourceRuns)
check_c_source_runs([[
  int main(void) {
    return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
             __builtin_cpu_supports("bmi2"));
  }]] WEFT_HOST_HAS_AVX2)
if(WEFT_HOST_HAS_AVX2)
  target_compile_options(weft_simulator PRIVATE -march=x86-64-v3)
endif()

weft_add_test(simulator tests/driver.cpp tests/faults.cpp tests/instructions.cpp tests/kernels.cpp)
target_link_libraries(test_simulator PRIVATE weft_simulator Threads::Threads)
set_property(TEST simulator APPEND PROPERTY ENVIRONMENT
             LD_LIBRARY_PATH=$<TARGET_FILE_DIR:weft_simulator>)

if(WEFT_CUDA_HEADERS)
  target_sources(test_simulator PRIVATE tests/toolkit.cpp)
  target_include_directories(test_simulator SYSTEM PRIVATE ${WEFT_CUDA_HEADERS})
endif()
