# weft_simulate(<test> [VARIABLE=VALUE]...): runs the test with the simulator as its driver.
function(weft_simulate test)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
               LD_LIBRARY_PATH=$<TARGET_FILE_DIR:weft_simulator> ${ARGN})
endfunction()

weft_add_test(gpu artifact.cpp runtime.cpp training.cpp ../artifact/state.cpp)
target_link_libraries(test_gpu PRIVATE weft::runtime)
target_compile_definitions(test_gpu PRIVATE WEFT_TEST_ON_GPU)
weft_simulate(gpu)

weft_add_test(gpu_schedules schedules.cpp ../compiler/attention.cpp)
target_compile_definitions(test_gpu_schedules PRIVATE WEFT_TEST_ON_GPU)
# With a small GPU, blocks must loop over what the grid leaves.
weft_simulate(gpu_schedules WEFT_SIMULATOR_MULTIPROCESSORS=1)

weft_add_test(gpu_random_programs random_programs.cpp ../compiler/random_program.cpp
              ../compiler/random_indexing.cpp ../compiler/random_ops.cpp)
# Without AVX-512's tables, the CPU computes exp and log as the GPU does.
weft_simulate(gpu_random_programs WEFT_CPU=x86-64-v3)

weft_add_test(gpu_driver_calls driver_calls.cpp)
target_link_libraries(test_gpu_driver_calls PRIVATE weft_simulator)
weft_simulate(gpu_driver_calls WEFT_SIMULATOR_MEMORY=67108864)
if(WEFT_CUDA_HEADERS)
  target_sources(test_gpu_driver_calls PRIVATE toolkit.cpp)
  target_include_directories(test_gpu_driver_calls SYSTEM PRIVATE ${WEFT_CUDA_HEADERS})
endif()

weft_add_test(gpu_absent absent.cpp)
weft_simulate(gpu_absent WEFT_SIMULATOR_DEVICES=0)

# A fault on a GPU fails all that follows it in a process, so each family has its own.
file(GLOB families CONFIGURE_DEPENDS ../pytorch/ops/*.cpp)
foreach(file IN LISTS families)
  cmake_path(GET file STEM family)
  weft_add_run(gpu_pytorch_${family} test_pytorch --filenames-as-tags "[#${family}]")
  weft_simulate(gpu_pytorch_${family} WEFT_TEST_DEVICE=cuda)
endforeach()
