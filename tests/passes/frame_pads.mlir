// weft-opt --weft-frame-pads --weft-fuse

!x = !weft.tensor<[64, 40], float32>
!w = !weft.tensor<[40, 40], float32>
!tall = !weft.tensor<[66, 40], float32>
!padded = !weft.tensor<[66, 43], float32>

// Two pads become one, and the product joins its kernel.
// CHECK-LABEL: @a_product_is_stored_between_margins
// CHECK: weft.kernel
// CHECK: weft.matmul
// CHECK: weft.view {{.*}}[i0 - 1, i1 - 2]{{.*}} {weft.frame}
// CHECK-NOT: weft.kernel
func.func @a_product_is_stored_between_margins(%x: !x, %w: !w) -> !padded {
  %y = weft.matmul %x, %w : (!x, !w) -> !x
  %a = weft.constant (0.0) : !tall
  %b = weft.constant (0.0) : !padded
  %rows = weft.view %y <[i0 - 1, i1]> else %a : (!x, !tall) -> !tall
  %both = weft.view %rows <[i0, i1 - 2]> else %b : (!tall, !padded) -> !padded
  return %both : !padded
}

// CHECK-LABEL: @a_pad_that_also_crops_is_no_frame
// CHECK-NOT: weft.frame
func.func @a_pad_that_also_crops_is_no_frame(%x: !x) -> !tall {
  %a = weft.constant (0.0) : !tall
  %rows = weft.view %x <[i0 - 3, i1]> else %a : (!x, !tall) -> !tall
  return %rows : !tall
}
