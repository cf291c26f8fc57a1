# weft_add_model(<name> ONNX <file> [TARGET <target>] [DIMS <name>=<size>...] [SHARED])
# weft_add_model(<name> GENERATOR <source>... [SHARED])
#
# Compiles a model as part of the build, to the library <name> with the header <name>.h. A generator
# is a program that links weft::weft, and saves the model to the path in its first argument.
function(weft_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED" "ONNX;TARGET" "DIMS;GENERATOR")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.model)
  if(arg_SHARED)
    set(library ${folder}/${name}.so)
  else()
    set(library ${folder}/${name}.a)
  endif()

  if(arg_ONNX AND NOT arg_GENERATOR AND NOT arg_UNPARSED_ARGUMENTS)
    get_filename_component(source ${arg_ONNX} ABSOLUTE)
    file(GLOB external_data "${source}?data")
    list(TRANSFORM arg_DIMS PREPEND --dim=)
    list(TRANSFORM arg_TARGET PREPEND --target=)
    set(program weft::cli)
    set(arguments compile ${source} ${arg_DIMS} ${arg_TARGET} --output)
  elseif(arg_GENERATOR AND NOT (arg_ONNX OR arg_TARGET OR arg_DIMS OR arg_UNPARSED_ARGUMENTS))
    set(program ${name}-generator)
    set(source "")
    set(external_data "")
    set(arguments "")
    add_executable(${program} ${arg_GENERATOR})
    target_link_libraries(${program} PRIVATE weft::weft)
  else()
    message(FATAL_ERROR "weft_add_model(${name}) takes ONNX with TARGET and DIMS, or GENERATOR")
  endif()

  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${library} ${folder}/${name}.h
    COMMAND ${program} ${arguments} ${library}
    DEPENDS ${program} ${source} ${external_data}
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_custom_target(${name}-compiled DEPENDS ${library})

  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}-compiled)
  target_include_directories(${name} SYSTEM INTERFACE ${folder})
  if(arg_SHARED)
    # It has no soname, so a path would be recorded as it stands.
    target_link_directories(${name} INTERFACE ${folder})
    target_link_libraries(${name} INTERFACE -l:${name}.so)
  else()
    target_link_libraries(${name} INTERFACE ${library} m)
  endif()
endfunction()
