weft_add_test(data idx_test.cpp)
target_link_libraries(test_data PRIVATE ZLIB::ZLIB)

if(WEFT_BUILD_EXAMPLES)
  weft_add_run(demo ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER}
               ${CMAKE_CURRENT_SOURCE_DIR}/demo_test.sh
               ${PROJECT_SOURCE_DIR}/examples/fashion_mnist/run $<TARGET_FILE:fashion-train>)
endif()
