// weft-opt --weft-fuse

!x = !weft.tensor<[256, 256], float32>
!row = !weft.tensor<[256], float32>

// CHECK-LABEL: @dependent_row_reductions_share_a_kernel
// CHECK-NEXT: %0 = weft.kernel "it is a result" %arg0 :
// CHECK-NOT: weft.kernel
// CHECK: return %0
func.func @dependent_row_reductions_share_a_kernel(%x: !x) -> !x {
  %max = weft.reduce "max" %x [1] : (!x) -> !row
  %maxima = weft.view %max <[i0]> : (!row) -> !x
  %centred = weft.apply "sub" %x, %maxima : (!x, !x) -> !x
  %exp = weft.apply "exp" %centred : (!x) -> !x
  %sum = weft.reduce "sum" %exp [1] : (!x) -> !row
  %sums = weft.view %sum <[i0]> : (!row) -> !x
  %y = weft.apply "div" %exp, %sums : (!x, !x) -> !x
  return %y : !x
}

// CHECK-LABEL: @a_product_takes_its_epilogue_but_not_another_product
// CHECK-NEXT: %0 = weft.kernel
// CHECK: weft.matmul
// CHECK-NEXT: weft.apply "tanh"
// CHECK-NEXT: weft.yield
// CHECK: %1 = weft.kernel "it is a result" %0, %arg1
// CHECK: weft.matmul
// CHECK: return %1
func.func @a_product_takes_its_epilogue_but_not_another_product(%x: !x, %w: !x) -> !x {
  %0 = weft.matmul %x, %w : (!x, !x) -> !x
  %1 = weft.apply "tanh" %0 : (!x) -> !x
  %2 = weft.matmul %1, %w : (!x, !x) -> !x
  return %2 : !x
}

// CHECK-LABEL: @a_result_on_the_way_is_stored_by_the_same_kernel
// CHECK-NEXT: %0:2 = weft.kernel
// CHECK: return %0#1, %0#0
func.func @a_result_on_the_way_is_stored_by_the_same_kernel(%x: !x) -> (!row, !x) {
  %sum = weft.reduce "sum" %x [1] : (!x) -> !row
  %sums = weft.view %sum <[i0]> : (!row) -> !x
  %y = weft.apply "div" %x, %sums : (!x, !x) -> !x
  return %sum, %y : !row, !x
}

// CHECK-LABEL: @a_scan_ends_its_kernel
// CHECK-NEXT: %0 = weft.kernel "its loops run in order"
// CHECK: weft.apply "abs"
// CHECK-NEXT: weft.scan
// CHECK: %1 = weft.kernel "it is a result" %0
func.func @a_scan_ends_its_kernel(%x: !row) -> !row {
  %0 = weft.apply "abs" %x : (!row) -> !row
  %1 = weft.scan "sum" %0 along 0 : (!row) -> !row
  %2 = weft.view %1 <[255 - i0]> : (!row) -> !row
  return %2 : !row
}
