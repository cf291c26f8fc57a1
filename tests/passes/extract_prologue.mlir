// weft-opt --weft-extract-prologue

!x = !weft.tensor<[64], float32>

// CHECK-LABEL: @prologue(%arg0: !weft.tensor<[64], float32>) ->
// CHECK-NEXT: %0 = weft.kernel "of the weight" %arg0
// CHECK-NOT: weft.kernel
// CHECK: return %0

// CHECK-LABEL: @main(%arg0: !weft.tensor<[64], float32>, %arg1: !weft.tensor<[64], float32> {weft.weight})
// CHECK-NEXT: weft.kernel "of the input" %arg0, %arg1
func.func @main(%w: !x {weft.weight}, %x: !x) -> !x {
  %0 = weft.kernel "of the weight" %w : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.apply "exp" %a : (!x) -> !x
    weft.yield %y : !x
  }
  %1 = weft.kernel "of the input" %x, %0 : (!x, !x) -> !x {
  ^bb0(%a: !x, %b: !x):
    %y = weft.apply "add" %a, %b : (!x, !x) -> !x
    weft.yield %y : !x
  }
  return %1 : !x
}
