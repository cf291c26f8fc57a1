weft_layer(graph SOURCES family.cpp graph.cpp node.cpp report.cpp shape.cpp sym_algebra.cpp sym_int.cpp USES weft_runtime)
weft_hot_sources(graph.cpp node.cpp)

find_path(WEFT_XXHASH_INCLUDE xxhash.h REQUIRED)
target_include_directories(weft_graph SYSTEM PRIVATE ${WEFT_XXHASH_INCLUDE})
