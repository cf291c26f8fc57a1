include "dialect.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Weft_Op<string mnemonic, list<Trait> traits = []> : Op<Weft_Dialect, mnemonic, traits> {
  let hasVerifier = 1;
}

// An op with one result, whose elements a kernel can compute.
class Weft_TensorOp<string mnemonic, string format> : Weft_Op<mnemonic, [Pure]> {
  let results = (outs Weft_Tensor:$result);
  let assemblyFormat = format # " attr-dict `:` functional-type(operands, results)";
}

def Weft_ConstantOp : Weft_TensorOp<"constant", "$value"> {
  let summary = "every element is `value`: an f64 for a float dtype, otherwise an i64";
  let arguments = (ins AnyAttrOf<[F64Attr, I64Attr]>:$value);
  let assemblyFormat = "` ` `(` $value `)` attr-dict `:` qualified(type($result))";
}

def Weft_IndexOp : Weft_TensorOp<"index", "$map"> {
  let summary = "each int64 element is the one expression of `map` at its coordinates";
  let arguments = (ins Weft_Indices:$map);
  let assemblyFormat = "$map attr-dict `:` qualified(type($result))";
}

def Weft_ApplyOp : Weft_TensorOp<"apply", "$kind $inputs"> {
  let summary = "an op of the elementwise table, on operands of one shape";
  let arguments = (ins StrAttr:$kind, Variadic<Weft_Tensor>:$inputs);
  let extraClassDeclaration = "ScalarOp scalar_op();";
}

def Weft_RequireOp : Weft_TensorOp<"require", "$input `,` $ok `,` $message"> {
  let summary = "`input` where `ok`; elsewhere zero, and the program stops after this kernel";
  let description = "The offending value takes the place of `{}` in the message.";
  let arguments = (ins Weft_Tensor:$input, Weft_Tensor:$ok, StrAttr:$message);
}

def Weft_ViewOp : Weft_Op<"view", [Pure, AttrSizedOperandSegments]> {
  let summary = "reads `source` at other coordinates";
  let description = [{
    `map` gives the source's coordinates. Its variables are the result's coordinates, followed by
    the elements of `indices` there. Where the map leaves the source's bounds, the element comes
    from `otherwise`; without `otherwise` it must stay inside. `indices` and `otherwise` have the
    result's shape. Reshapes, broadcasts, slices, windows, pads and gathers are all views.
    `whole` promises that `map` only shifts, and that all of the source lands inside the result.
  }];
  let arguments = (ins Weft_Tensor:$source, Variadic<Weft_Tensor>:$indices,
                       Optional<Weft_Tensor>:$otherwise, Weft_Indices:$map, UnitAttr:$whole);
  let results = (outs Weft_Tensor:$result);
  let assemblyFormat = [{
    $source $map (`with` $indices^)? (`else` $otherwise^)? (`whole` $whole^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = "bool is_plain() { return getNumOperands() == 1; }";
}

def Weft_ReduceOp : Weft_TensorOp<"reduce", "$kind $input $axes"> {
  let summary = "reduces over `axes`, which rise, and drops them";
  let arguments = (ins StrAttr:$kind, Weft_Tensor:$input, DenseI64ArrayAttr:$axes);
  let extraClassDeclaration = "Reducer reducer();";
}

def Weft_MatmulOp : Weft_TensorOp<"matmul", "$lhs `,` $rhs"> {
  let summary = "[batch..., m, k] by [batch..., k, n]";
  let arguments = (ins Weft_Tensor:$lhs, Weft_Tensor:$rhs);
}

def Weft_SoftmaxProductOp : Weft_TensorOp<"softmax_product", "$scores `,` $values"> {
  let summary = "the matrix product of the softmax of each row of `scores` by `values`";
  let arguments = (ins Weft_Tensor:$scores, Weft_Tensor:$values);
}

def Weft_ConvOp
    : Weft_TensorOp<"conv", "$image `,` $filter `strides` $strides `dilations` $dilations"> {
  let summary = "[n, g, c, spatial...] by [g, o, c, taps...] gives [n, g, o, positions...]";
  let description = "A cross-correlation without padding, at the positions that the result has.";
  let arguments = (ins Weft_Tensor:$image, Weft_Tensor:$filter, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations);
}

def Weft_ScanOp : Weft_TensorOp<"scan", "$kind $input `along` $axis"> {
  let summary = "the running results of a reducer along one axis";
  let description = "Sums and products of floats run in float64, since they cannot be pairwise.";
  let arguments = (ins StrAttr:$kind, Weft_Tensor:$input, I64Attr:$axis);
  let extraClassDeclaration = "Reducer reducer();";
}

def Weft_ScatterOp
    : Weft_TensorOp<"scatter", "$kind $update `into` $base $map (`with` $indices^)?"> {
  let summary = "combines each element of `update`, in order, with one of `base`";
  let description = [{
    `map` gives the base's coordinates, and must stay inside. Its variables are the update's
    coordinates, followed by the elements of `indices`, each of which is 0-d or shaped like `update`.
  }];
  let arguments = (ins StrAttr:$kind, Weft_Tensor:$base, Weft_Tensor:$update,
                       Variadic<Weft_Tensor>:$indices, Weft_Indices:$map);
  let extraClassDeclaration = "Reducer reducer();";
}

def Weft_CallOp : Weft_TensorOp<
    "call", "$routine $inputs $integers `workers` $workers `workspace` $workspace_bytes"> {
  let summary = "runs a routine of the runtime on operands that are stored in row-major order";
  let arguments = (ins StrAttr:$routine, Variadic<Weft_Tensor>:$inputs, Weft_Indices:$integers,
                       Weft_Indices:$workers, Weft_Indices:$workspace_bytes);
}

def Weft_PackOp : Weft_TensorOp<"pack", "$input"> {
  let summary = "the same values, stored in the layout of the result's type";
  let arguments = (ins Weft_Tensor:$input);
}

def Weft_ReadSizeOp : Weft_Op<"read_size"> {
  let summary = "gives `symbol` the value of `count`, which is at most `bound`";
  let arguments = (ins Weft_Tensor:$count, StrAttr:$symbol, Weft_Indices:$bound);
  let assemblyFormat = "$symbol `=` $count `up_to` $bound attr-dict `:` qualified(type($count))";
}

def Weft_LoopOp : Weft_Op<"loop", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "runs `body` on the carried values while the first, a 0-d bool, is true";
  let arguments = (ins Variadic<Weft_Tensor>:$initial);
  let results = (outs Variadic<Weft_Tensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$initial attr-dict `:` functional-type(operands, results) $body";
}

def Weft_KernelOp : Weft_Op<"kernel", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "ops fused into one loop nest; only operands and results touch memory";
  let description = [{
    The loops run over the first result. Each further result is a value on the way to it.
    `reason` says why the first result is stored.
  }];
  let arguments = (ins Variadic<Weft_Tensor>:$inputs, StrAttr:$reason);
  let results = (outs Variadic<Weft_Tensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$reason $inputs attr-dict `:` functional-type(operands, results) $body";
}

def Weft_YieldOp : Weft_Op<"yield", [Pure, Terminator, ParentOneOf<["KernelOp", "LoopOp"]>]> {
  let summary = "ends the body of a kernel or a loop";
  let arguments = (ins Variadic<Weft_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
  let hasVerifier = 0;
}
