weft_add_test(training batches.cpp checkpoints.cpp steps.cpp)

include(${PROJECT_SOURCE_DIR}/cmake/weft-mpi.cmake)
if(TARGET weft::mpi)
  add_executable(test_data_parallel data_parallel.cpp)
  target_link_libraries(test_data_parallel PRIVATE weft_test_main weft::mpi)
  target_compile_options(test_data_parallel PRIVATE -O0)
  weft_add_run(data_parallel ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
               $<TARGET_FILE:test_data_parallel>)
  # Open MPI stays on this machine, and runs even as root or on one core.
  set_property(TEST data_parallel APPEND PROPERTY ENVIRONMENT
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  set_property(TEST data_parallel PROPERTY TIMEOUT 300)
endif()
