find_package(nlohmann_json 3.11 REQUIRED)

weft_add_test(files dlpack.cpp failures.cpp formats.cpp printing.cpp)
target_link_libraries(test_files PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(test_files PRIVATE WEFT_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
