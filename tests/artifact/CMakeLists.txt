weft_add_test(artifact factorisations.cpp hosts.cpp interface.cpp loader.cpp models.cpp sizes.cpp state.cpp)
target_link_libraries(test_artifact PRIVATE weft::runtime Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(test_artifact PRIVATE WEFT_C_COMPILER="${CMAKE_C_COMPILER}"
                                                 WEFT_NM="${CMAKE_NM}"
                                                 WEFT_HOSTS="${CMAKE_CURRENT_SOURCE_DIR}/hosts")

find_program(WEFT_QEMU qemu-x86_64)
if(WEFT_QEMU AND WEFT_AARCH64_CXX)
  weft_add_run(artifact_emulated test_artifact [.emulated])
else()
  add_test(NAME artifact_emulated COMMAND ${CMAKE_COMMAND} -E echo
           "skipped: it needs qemu-user and aarch64-linux-gnu-g++")
  set_property(TEST artifact_emulated PROPERTY SKIP_REGULAR_EXPRESSION skipped)
endif()
