// weft-opt --weft-simplify

!flat = !weft.tensor<[4 * n], float32>
!rows = !weft.tensor<[n, 4], float32>
!columns = !weft.tensor<[4, n], float32>

// CHECK-LABEL: @views_compose
// CHECK-NEXT: %0 = weft.view %arg0 <[i0 + 4 * i1]>
// CHECK-NEXT: return %0
func.func @views_compose(%x: !flat) -> !columns {
  %rows = weft.view %x <[4 * i0 + i1]> : (!flat) -> !rows
  %columns = weft.view %rows <[i1, i0]> : (!rows) -> !columns
  return %columns : !columns
}

// CHECK-LABEL: @a_reshape_and_its_inverse_cancel
// CHECK-NEXT: return %arg0
func.func @a_reshape_and_its_inverse_cancel(%x: !rows) -> !rows {
  %flat = weft.view %x <[div(i0, 4), i0 - 4 * div(i0, 4)]> : (!rows) -> !flat
  %rows = weft.view %flat <[4 * i0 + i1]> : (!flat) -> !rows
  return %rows : !rows
}

// CHECK-LABEL: @only_padding_that_is_read_stays
// CHECK-NEXT: %0 = weft.view %arg0 <[i0, i1 + 1]> else %arg1
// CHECK-NEXT: return %arg0, %0
func.func @only_padding_that_is_read_stays(%x: !rows, %fill: !rows) -> (!rows, !rows) {
  %inside = weft.view %x <[i0, i1]> else %fill : (!rows, !rows) -> !rows
  %shifted = weft.view %x <[i0, i1 + 1]> else %fill : (!rows, !rows) -> !rows
  return %inside, %shifted : !rows, !rows
}

// CHECK-LABEL: @neutral_ops_vanish
// CHECK-NEXT: return %arg0
func.func @neutral_ops_vanish(%x: !flat) -> !flat {
  %one = weft.constant (1.0) : !flat
  %minus_zero = weft.constant (-0.0) : !flat
  %0 = weft.apply "mul" %one, %x : (!flat, !flat) -> !flat
  %1 = weft.apply "add" %0, %minus_zero : (!flat, !flat) -> !flat
  %2 = weft.apply "neg" %1 : (!flat) -> !flat
  %3 = weft.apply "neg" %2 : (!flat) -> !flat
  %4 = weft.apply "cast" %3 : (!flat) -> !flat
  return %4 : !flat
}

// Adding zero changes minus zero, and multiplying by it keeps a NaN.
// CHECK-LABEL: @no_fast_math
// CHECK: %[[SUM:.*]] = weft.apply "add" %arg0
// CHECK: weft.apply "mul" %[[SUM]]
func.func @no_fast_math(%x: !flat) -> !flat {
  %zero = weft.constant (0.0) : !flat
  %0 = weft.apply "add" %x, %zero : (!flat, !flat) -> !flat
  %1 = weft.apply "mul" %0, %zero : (!flat, !flat) -> !flat
  return %1 : !flat
}
