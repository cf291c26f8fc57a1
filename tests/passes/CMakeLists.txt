# Each file's first line holds weft-opt's arguments, and its CHECK lines say what comes out.
find_program(WEFT_FILECHECK FileCheck PATHS ${WEFT_LLVM_ROOT}/bin NO_DEFAULT_PATH REQUIRED)

file(GLOB files CONFIGURE_DEPENDS *.mlir)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME pass_${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:weft-opt> ${WEFT_FILECHECK} ${file})
endforeach()
