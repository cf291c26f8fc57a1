// weft-opt --weft-choose-layouts

!large = !weft.tensor<[batch, 1, 16, 12, 12], float32>
!medium = !weft.tensor<[batch, 1, 16, 10, 10], float32>
!small = !weft.tensor<[batch, 1, 16, 8, 8], float32>
!filter = !weft.tensor<[1, 16, 16, 3, 3], float32>

// The value between two convolutions gets its channels last. The caller's stays row-major.
// CHECK-LABEL: @two_convolutions
// CHECK: weft.kernel "first" {{.*}} -> !weft.tensor<[batch, 1, 16, 10, 10], float32 order [0, 1, 3, 4, 2]>
// CHECK: weft.kernel "second" {{.*}} -> !weft.tensor<[batch, 1, 16, 8, 8], float32>
func.func @two_convolutions(%image: !large, %filter: !filter) -> !small {
  %0 = weft.kernel "first" %image, %filter : (!large, !filter) -> !medium {
  ^bb0(%x: !large, %w: !filter):
    %y = weft.conv %x, %w strides [1, 1] dilations [1, 1] : (!large, !filter) -> !medium
    weft.yield %y : !medium
  }
  %1 = weft.kernel "second" %0, %filter : (!medium, !filter) -> !small {
  ^bb0(%x: !medium, %w: !filter):
    %y = weft.conv %x, %w strides [1, 1] dilations [1, 1] : (!medium, !filter) -> !small
    weft.yield %y : !small
  }
  return %1 : !small
}
