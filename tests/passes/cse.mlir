// weft-opt --cse

!x = !weft.tensor<[4, 4], float32>
!sums = !weft.tensor<[4], float32>

// CHECK-LABEL: @equal_maps_merge_however_they_are_written
// CHECK-NEXT: %0 = weft.view
// CHECK-NEXT: %1 = weft.reduce "sum" %0 [0]
// CHECK-NEXT: %2 = weft.reduce "sum" %0 [1]
// CHECK-NEXT: return %1, %1, %2
func.func @equal_maps_merge_however_they_are_written(%x: !x) -> (!sums, !sums, !sums) {
  %a = weft.view %x <[i1, i0]> : (!x) -> !x
  %b = weft.view %x <[i0 + i1 - i0, div(2 * i0, 2)]> : (!x) -> !x
  %0 = weft.reduce "sum" %a [0] : (!x) -> !sums
  %1 = weft.reduce "sum" %b [0] : (!x) -> !sums
  %2 = weft.reduce "sum" %b [1] : (!x) -> !sums
  return %0, %1, %2 : !sums, !sums, !sums
}
