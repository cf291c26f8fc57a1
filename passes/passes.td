include "mlir/Pass/PassBase.td"

class Weft_Pass<string name> : Pass<"weft-" # name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::weft::ir::WeftDialect"];
}

// A pass that asks about the target. The defaults describe a core with AVX-512.
class Weft_MachinePass<string name> : Weft_Pass<name> {
  let options = [
    Option<"vector_bytes", "vector-bytes", "int64_t", "64", "The size of a vector register">,
    Option<"vector_registers", "vector-registers", "int64_t", "32", "How many there are">,
    Option<"l2_bytes", "l2-bytes", "int64_t", "1 << 20", "The size of one core's L2 cache">
  ];
}

def SimplifyPass : Weft_Pass<"simplify"> {
  let summary = "Compose views and drop ops that change no bit of their result";
}

def FoldConstantsPass : Weft_Pass<"fold-constants"> {
  let summary = "Compute elementwise ops on constants";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

def WriteInPlacePass : Weft_Pass<"write-in-place"> {
  let summary = "Turn small writes to large stored tensors into scatters";
}

def StreamSoftmaxPass : Weft_Pass<"stream-softmax"> {
  let summary = "Join a softmax to the product that it feeds, so that no weight is stored";
}

def FramePadsPass : Weft_Pass<"frame-pads"> {
  let summary = "Let the kernel that computes a tensor store it between the margins of its pad";
}

def PackWeightsPass : Weft_MachinePass<"pack-weights"> {
  let summary = "Store the weights of products, and what a loop multiplies by, in the panels that register tiles read";
}

def ExtractPackingPass : Pass<"weft-extract-packing", "::mlir::ModuleOp"> {
  let summary = "Move the packing of each steady argument into a function, whose result can be kept";
}

def FusePass : Weft_MachinePass<"fuse"> {
  let summary = "Group ops into kernels, deciding which values are stored";
}

def ChooseLayoutsPass : Weft_Pass<"choose-layouts"> {
  let summary = "Keep channels innermost in the values between convolutions";
}

def ExtractProloguePass : Pass<"weft-extract-prologue", "::mlir::ModuleOp"> {
  let summary = "Move the kernels that depend on weights alone into a function of their own";
}

def OrderKernelsPass : Weft_Pass<"order-kernels"> {
  let summary = "Order kernels so that memory is freed early and inputs can be overwritten";
}

def PlanMemoryPass : Weft_Pass<"plan-memory"> {
  let summary = "Give each stored value a port or an offset in one arena";
}
