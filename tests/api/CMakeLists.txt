weft_add_test(api autograd.cpp control_flow.cpp elements.cpp errors.cpp evaluation.cpp
              expressions.cpp gradients.cpp jit.cpp libtorch_port.cpp linalg.cpp long_graphs.cpp
              memory.cpp random.cpp shared_state.cpp threads.cpp training.cpp)
target_precompile_headers(test_api PRIVATE support.h)

# Users may build with GCC, whichever compiler built the library.
find_program(WEFT_GCC g++)
if(WEFT_GCC)
  set(includes $<TARGET_PROPERTY:weft,INTERFACE_INCLUDE_DIRECTORIES>)
  add_test(NAME api_gcc COMMAND_EXPAND_LISTS
           COMMAND ${WEFT_GCC} -std=c++20 -Wall -Wextra -Werror -fsyntax-only
                   "-I$<JOIN:${includes},;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/sample.cpp)
endif()
add_library(weft_api_sample OBJECT sample.cpp)
target_link_libraries(weft_api_sample PRIVATE weft::weft)
target_compile_options(weft_api_sample PRIVATE -O0)
