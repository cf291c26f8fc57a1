include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Weft_Dialect : Dialect {
  let name = "weft";
  let cppNamespace = "::weft::ir";
  let summary = "Pure tensor programs with symbolic sizes, before and after fusion";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Weft_Tensor : TypeDef<Weft_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "a tensor";
  let description = [{
    `!weft.tensor<[batch, 784], float32>`. A layout may follow, as in `order [0, 2, 3, 1]` or
    `panels 1 by 64`. It says where a stored value's elements lie and never changes its meaning.
  }];
  let parameters = (ins "::weft::Shape":$shape, "::weft::DType":$dtype, "Layout":$layout);
  let builders = [
    TypeBuilder<(ins "const ::weft::Shape&":$shape, "::weft::DType":$dtype), [{
      return $_get($_ctxt, shape, dtype, Layout());
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let genAccessors = 0;
  let extraClassDeclaration = [{
    const Shape& shape() const;
    DType dtype() const;
    const Layout& layout() const;
    int64_t rank() const { return shape().ssize(); }
    TensorType with_layout(const Layout& layout) const;
    /// The size in memory, padding included.
    SymInt bytes() const { return layout().element_count(shape()) * size_of(dtype()); }
  }];
}

def Weft_Indices : AttrDef<Weft_Dialect, "Indices"> {
  let mnemonic = "indices";
  let summary = "a list of integer expressions over symbols and the variables i0, i1, ...";
  let parameters = (ins "::weft::Shape":$values);
  let hasCustomAssemblyFormat = 1;
}
