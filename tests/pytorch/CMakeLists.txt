find_package(nlohmann_json 3 REQUIRED)

weft_add_test(pytorch compare.cpp ops.cpp unrecorded.cpp)
target_link_libraries(test_pytorch PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(test_pytorch PRIVATE WEFT_RECORDED="${CMAKE_CURRENT_SOURCE_DIR}/recorded.jsonl")
