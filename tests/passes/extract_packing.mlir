// weft-opt --weft-pack-weights --weft-extract-packing

!x = !weft.tensor<[16, 128], float32>
!w = !weft.tensor<[128, 128], float32>

// Equal weights share a function. One that the program overwrites stays as it is.
// CHECK: func.func @main(
// CHECK-SAME: %arg4: {{.*}} {weft.packed_by = @pack1, weft.packed_from = 2 : i64}
// CHECK-SAME: %arg5: {{.*}} {weft.packed_by = @pack1, weft.packed_from = 1 : i64}
// CHECK-NEXT: weft.matmul %arg0, %arg5
// CHECK-NEXT: weft.matmul %0, %arg4
// CHECK-NEXT: weft.matmul %1, %arg3
// CHECK: func.func @pack1(
// CHECK-NEXT: weft.pack %arg0 {{.*}} panels 1 by 64>
// CHECK-NOT: func.func
func.func @main(%x: !x, %u: !w, %v: !w, %w: !w {weft.reusable}) -> !x {
  %0 = weft.matmul %x, %u {weft.steady} : (!x, !w) -> !x
  %1 = weft.matmul %0, %v {weft.steady} : (!x, !w) -> !x
  %2 = weft.matmul %1, %w {weft.steady} : (!x, !w) -> !x
  return %2 : !x
}
