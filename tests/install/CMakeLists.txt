# Most users' compiler is GCC, whichever one built the library.
find_program(WEFT_TEST_CXX NAMES g++ ${CMAKE_CXX_COMPILER} REQUIRED)

weft_add_run(install ${CMAKE_COMMAND} -E env CMAKE=${CMAKE_COMMAND} CXX=${WEFT_TEST_CXX}
             CMAKE_GENERATOR=${CMAKE_GENERATOR} ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh
             ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
