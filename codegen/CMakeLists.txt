weft_layer(codegen
  SOURCES
    access.cpp attention_match.cpp block_mask.cpp compiler.cpp disk_cache.cpp emit_memory.cpp
    emit_reduction.cpp emit_threads.cpp emit_tiles.cpp emit_values.cpp emitter.cpp jit.cpp lower.cpp
    machine_code.cpp optimize.cpp plan.cpp platform.cpp product_parts.cpp schedule_writer.cpp
    split_at_guards.cpp split_reductions.cpp tile_mask.cpp vector_memory.cpp
    aot/artifact.cpp aot/data.cpp aot/embedded.cpp aot/header.cpp aot/link.cpp aot/tables.cpp
    aot/unused_targets.cpp
    cpu/attention.cpp cpu/backend.cpp cpu/block.cpp cpu/lanes.cpp cpu/product.cpp
    cpu/product_fetch.cpp cpu/product_match.cpp cpu/product_plan.cpp cpu/row_cache.cpp
    cpu/row_prefetch.cpp cpu/target.cpp cpu/tiling.cpp cpu/toom_cook.cpp cpu/winograd.cpp
    cpu/winograd_match.cpp cpu/winograd_plan.cpp
    maths/exact.cpp maths/exponential.cpp maths/library.cpp maths/logarithm.cpp maths/polynomial.cpp
    maths/power.cpp maths/scalar_op.cpp maths/special.cpp
    nvptx/attention.cpp nvptx/backend.cpp nvptx/blocking.cpp nvptx/elementwise.cpp nvptx/grid.cpp
    nvptx/product.cpp nvptx/rows.cpp nvptx/scan.cpp nvptx/scatter.cpp nvptx/schedule.cpp
    nvptx/sort.cpp nvptx/staging.cpp nvptx/target.cpp nvptx/teams.cpp nvptx/tiles.cpp
  USES weft_passes)
weft_use_mlir(weft_codegen)

# The one header that the frontend may include.
add_library(weft_codegen_interface INTERFACE)
weft_expose(weft_codegen_interface codegen/compiler.h)
target_link_libraries(weft_codegen_interface INTERFACE weft_graph $<LINK_ONLY:weft_codegen>)

set(core ${PROJECT_BINARY_DIR}/runtime/core)
set(abi_header ${PROJECT_SOURCE_DIR}/runtime/core/abi.h)
add_dependencies(weft_codegen weft_core_objects)
set_source_files_properties(aot/embedded.cpp PROPERTIES
  OBJECT_DEPENDS "${core}-x86-64.o;${core}-aarch64.o;${abi_header}"
  COMPILE_DEFINITIONS "WEFT_CORE=\"${core}\";WEFT_ABI_HEADER=\"${abi_header}\""
  SKIP_PRECOMPILE_HEADERS ON)

file(STRINGS ${WEFT_LLVM_ROOT}/include/llvm/Config/Targets.def unused REGEX "^LLVM_TARGET\\(")
list(FILTER unused EXCLUDE REGEX "\\((X86|AArch64|NVPTX)\\)")
list(TRANSFORM unused REPLACE LLVM_TARGET WEFT_OMIT)
list(JOIN unused "\n" unused)
set(generated ${PROJECT_BINARY_DIR}/generated/weft_codegen)
file(CONFIGURE OUTPUT ${generated}/weft/generated/unused_targets.def CONTENT "${unused}\n")
target_include_directories(weft_codegen PRIVATE ${generated})
