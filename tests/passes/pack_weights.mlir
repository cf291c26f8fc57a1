// weft-opt --weft-pack-weights=vector-bytes=64

!x = !weft.tensor<[batch, 100], float32>
!w = !weft.tensor<[100, 256], float32>
!y = !weft.tensor<[batch, 256], float32>

// CHECK-LABEL: @a_weight_is_cut_into_panels
// CHECK-NEXT: %0 = weft.pack %arg1 {{.*}} -> !weft.tensor<[100, 256], float32 panels 1 by 64>
// CHECK-NEXT: weft.matmul %arg0, %0
func.func @a_weight_is_cut_into_panels(%x: !x, %w: !w {weft.weight}) -> !y {
  %y = weft.matmul %x, %w : (!x, !w) -> !y
  return %y : !y
}

// CHECK-LABEL: @an_input_is_not
// CHECK-NEXT: weft.matmul %arg0, %arg1
func.func @an_input_is_not(%x: !x, %w: !w) -> !y {
  %y = weft.matmul %x, %w : (!x, !w) -> !y
  return %y : !y
}

!image = !weft.tensor<[batch, 1, 8, 10, 10], float32>
!filter = !weft.tensor<[1, 32, 8, 3, 3], float32>
!maps = !weft.tensor<[batch, 1, 32, 8, 8], float32>
!few = !weft.tensor<[batch, 1, 32, 4, 4], float32>

// CHECK-LABEL: @a_strided_filter_gets_its_input_channels_last
// CHECK-NEXT: %0 = weft.pack %arg1 {{.*}} float32 order [0, 1, 3, 4, 2] panels 1 by 32>
// CHECK-NEXT: weft.conv %arg0, %0
func.func @a_strided_filter_gets_its_input_channels_last(%x: !image, %w: !filter {weft.weight}) -> !few {
  %y = weft.conv %x, %w strides [2, 2] dilations [1, 1] : (!image, !filter) -> !few
  return %y : !few
}

// CHECK-LABEL: @any_other_keeps_its_taps_together
// CHECK-NEXT: %0 = weft.pack %arg1 {{.*}} float32 panels 1 by 32>
func.func @any_other_keeps_its_taps_together(%x: !image, %w: !filter) -> !maps {
  %y = weft.conv %x, %w strides [1, 1] dilations [1, 1] : (!image, !filter) -> !maps
  return %y : !maps
}
