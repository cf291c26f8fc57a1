find_package(nlohmann_json 3 REQUIRED)

file(GLOB families CONFIGURE_DEPENDS ops/*.cpp)
weft_add_test(pytorch compare.cpp unrecorded.cpp ${families})
target_link_libraries(test_pytorch PRIVATE nlohmann_json::nlohmann_json)
set_property(SOURCE compare.cpp PROPERTY COMPILE_DEFINITIONS WEFT_RECORDED="${CMAKE_CURRENT_SOURCE_DIR}/recorded")
