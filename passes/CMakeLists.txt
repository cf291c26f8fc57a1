weft_layer(passes
  SOURCES
    choose_layouts.cpp extract_packing.cpp extract_prologue.cpp fold_constants.cpp formula.cpp
    frame_pads.cpp fuse.cpp fusion_cost.cpp fusion_group.cpp indexing.cpp kernel_formula.cpp order_kernels.cpp
    pack_weights.cpp pipeline.cpp plan_memory.cpp simplify.cpp simplify_loops.cpp stream_softmax.cpp
    variables.cpp write_in_place.cpp
  USES weft_dialect)
weft_use_mlir(weft_passes)
weft_tablegen(weft_passes passes.td passes.h.inc -gen-pass-decls -name Weft)
