weft_add_test(artifact factorisations.cpp interface.cpp models.cpp)
target_link_libraries(test_artifact PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(test_artifact PRIVATE WEFT_C_COMPILER="${CMAKE_C_COMPILER}"
                                                 WEFT_NM="${CMAKE_NM}")
