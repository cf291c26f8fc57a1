// weft-opt --weft-fold-constants

!float = !weft.tensor<[n], float32>
!byte = !weft.tensor<[n], int8>

// CHECK-LABEL: @floats_round_at_their_own_dtype
// CHECK-NOT: weft.apply
// CHECK: %[[ZERO:.*]] = weft.constant (0.000000e+00 : f64)
// CHECK-NEXT: return %[[ZERO]]
func.func @floats_round_at_their_own_dtype() -> !float {
  %large = weft.constant (16777216.0) : !float
  %one = weft.constant (1.0) : !float
  %0 = weft.apply "add" %large, %one : (!float, !float) -> !float
  %1 = weft.apply "sub" %0, %large : (!float, !float) -> !float
  return %1 : !float
}

// CHECK-LABEL: @integers_wrap
// CHECK: %[[SUM:.*]] = weft.constant (-56 : i64)
// CHECK-NEXT: return %[[SUM]]
func.func @integers_wrap() -> !byte {
  %hundred = weft.constant (100) : !byte
  %0 = weft.apply "add" %hundred, %hundred : (!byte, !byte) -> !byte
  return %0 : !byte
}

// CHECK-LABEL: @an_argument_is_no_constant
// CHECK: weft.apply "mul" %arg0
func.func @an_argument_is_no_constant(%x: !float) -> !float {
  %zero = weft.constant (0.0) : !float
  %0 = weft.apply "mul" %x, %zero : (!float, !float) -> !float
  return %0 : !float
}
