weft_add_test(api autograd.cpp control_flow.cpp elements.cpp errors.cpp evaluation.cpp
              expressions.cpp gradients.cpp jit.cpp libtorch_port.cpp linalg.cpp long_graphs.cpp
              memory.cpp random.cpp shared_state.cpp threads.cpp training.cpp)
target_precompile_headers(test_api PRIVATE support.h)

add_library(weft_api_sample OBJECT sample.cpp)
target_link_libraries(weft_api_sample PRIVATE weft::weft)
set_target_properties(weft_api_sample PROPERTIES CXX_STANDARD 20)
