weft_layer(dialect
  SOURCES dialect.cpp import.cpp layout.cpp number.cpp ops.cpp
  USES weft_graph weft_mlir)
weft_use_mlir(weft_dialect)
target_precompile_headers(weft_dialect PRIVATE
  <llvm/ADT/TypeSwitch.h> <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/IR/BuiltinOps.h> <mlir/Pass/Pass.h> <boost/container/small_vector.hpp> <ranges> <sstream>)

weft_tablegen(weft_dialect ops.td dialect.h.inc -gen-dialect-decls)
weft_tablegen(weft_dialect ops.td dialect.cpp.inc -gen-dialect-defs)
weft_tablegen(weft_dialect ops.td types.h.inc -gen-typedef-decls -typedefs-dialect=weft)
weft_tablegen(weft_dialect ops.td types.cpp.inc -gen-typedef-defs -typedefs-dialect=weft)
weft_tablegen(weft_dialect ops.td attributes.h.inc -gen-attrdef-decls -attrdefs-dialect=weft)
weft_tablegen(weft_dialect ops.td attributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=weft)
weft_tablegen(weft_dialect ops.td ops.h.inc -gen-op-decls)
weft_tablegen(weft_dialect ops.td ops.cpp.inc -gen-op-defs)
