# Each layer's headers are reachable only through an include folder of its own, so a file that
# includes a layer which its target does not link fails to compile.

# weft_expose(<target> <path>...): makes each source path includable as "weft/<path>".
function(weft_expose target)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  foreach(path IN LISTS ARGN)
    cmake_path(GET path PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/weft/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${root}/weft/${path} SYMBOLIC)
  endforeach()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL INTERFACE_LIBRARY)
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${root}>)
  else()
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
  endif()
endfunction()

# weft_layer(<name> SOURCES <file>... USES <target>...): the library weft_<name>, from this folder.
function(weft_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(weft_${name} STATIC ${arg_SOURCES})
  target_link_libraries(weft_${name} PUBLIC ${arg_USES})
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
             OUTPUT_VARIABLE folder)
  weft_expose(weft_${name} ${folder})
endfunction()

# weft_hot_sources(<file>...): for files that every op passes through. They inline their own
# functions, and move a shared pointer as two words: reading a fresh one as a vector stalls.
function(weft_hot_sources)
  set_property(SOURCE ${ARGN} PROPERTY COMPILE_OPTIONS -fno-semantic-interposition -fno-tree-slp-vectorize)
endfunction()

# weft_use_mlir(<target>): for the layers that include MLIR, whose headers dominate compile time.
function(weft_use_mlir target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  # GCC takes a reference that an MLIR handle returns for one into the handle.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-reference>)
  if(NOT target STREQUAL weft_dialect)
    target_precompile_headers(${target} REUSE_FROM weft_dialect)
  endif()
endfunction()
