// weft-opt --weft-stream-softmax --weft-fuse

!square = !weft.tensor<[32, 32], float32>
!column = !weft.tensor<[32], float32>

// CHECK-LABEL: @both_products_share_a_kernel
// CHECK-NEXT: weft.kernel
// CHECK: weft.matmul
// CHECK-NEXT: weft.softmax_product
// CHECK-NOT: weft.kernel
func.func @both_products_share_a_kernel(%q: !square, %k: !square, %v: !square) -> !square {
  %s = weft.matmul %q, %k : (!square, !square) -> !square
  %0 = weft.reduce "max" %s [1] : (!square) -> !column
  %1 = weft.view %0 <[i0]> : (!column) -> !square
  %2 = weft.apply "sub" %s, %1 : (!square, !square) -> !square
  %3 = weft.apply "exp" %2 : (!square) -> !square
  %4 = weft.reduce "sum" %3 [1] : (!square) -> !column
  %5 = weft.view %4 <[i0]> : (!column) -> !square
  %6 = weft.apply "div" %3, %5 : (!square, !square) -> !square
  %7 = weft.matmul %6, %v : (!square, !square) -> !square
  return %7 : !square
}

// CHECK-LABEL: @dividing_by_another_rows_sum_is_no_softmax
// CHECK-NOT: weft.softmax_product
func.func @dividing_by_another_rows_sum_is_no_softmax(%s: !square, %v: !square) -> !square {
  %0 = weft.reduce "max" %s [1] : (!square) -> !column
  %1 = weft.view %0 <[i0]> : (!column) -> !square
  %2 = weft.apply "sub" %s, %1 : (!square, !square) -> !square
  %3 = weft.apply "exp" %2 : (!square) -> !square
  %4 = weft.reduce "sum" %3 [1] : (!square) -> !column
  %5 = weft.view %4 <[i1]> : (!column) -> !square
  %6 = weft.apply "div" %3, %5 : (!square, !square) -> !square
  %7 = weft.matmul %6, %v : (!square, !square) -> !square
  return %7 : !square
}
