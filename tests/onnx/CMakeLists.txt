weft_add_test(onnx files.cpp graphs.cpp operators.cpp program.cpp)
target_link_libraries(test_onnx PRIVATE weft_file_libraries ${CMAKE_DL_LIBS})
target_compile_definitions(test_onnx PRIVATE WEFT_PROGRAM="$<TARGET_FILE:weft-cli>")
add_dependencies(test_onnx weft-cli)

add_executable(weft-conformance conformance.cpp)
target_link_libraries(weft-conformance PRIVATE weft::weft)
