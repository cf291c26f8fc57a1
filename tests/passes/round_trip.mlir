// weft-opt --verify-roundtrip

!flag = !weft.tensor<[], bool>
!count = !weft.tensor<[], int64>
!x = !weft.tensor<[n], float32>

// CHECK-LABEL: @loop
// CHECK-NEXT: %0:2 = weft.loop %arg0, %arg1
// CHECK-NEXT: ^bb0(%arg2: !weft.tensor<[], bool>, %arg3: !weft.tensor<[n], float32>):
// CHECK-NEXT: %1 = weft.apply "add" %arg3, %arg1
// CHECK-NEXT: weft.yield %arg2, %1
func.func @loop(%go: !flag, %x: !x) -> !x {
  %last:2 = weft.loop %go, %x : (!flag, !x) -> (!flag, !x) {
  ^bb0(%again: !flag, %sum: !x):
    %next = weft.apply "add" %sum, %x : (!x, !x) -> !x
    weft.yield %again, %next : !flag, !x
  }
  return %last#1 : !x
}

// CHECK-LABEL: @size_from_data
// CHECK-NEXT: weft.read_size "kept" = %arg0 up_to <[n]>
// CHECK-NEXT: weft.view %arg1 <[i0]> {{.*}} -> !weft.tensor<[kept], float32>
func.func @size_from_data(%count: !count, %x: !x) -> !weft.tensor<[kept], float32> {
  weft.read_size "kept" = %count up_to <[n]> : !count
  %0 = weft.view %x <[i0]> : (!x) -> !weft.tensor<[kept], float32>
  return %0 : !weft.tensor<[kept], float32>
}

// CHECK: @layout(!weft.tensor<[3, 100, 7], float16 order [2, 0, 1] panels 1 by 64>)
func.func private @layout(!weft.tensor<[3, 100, 7], float16 order [2, 0, 1] panels 1 by 64>)

// CHECK: @sizes(!weft.tensor<[m * n, div(n + 1, 2), min(m, n), 2 * n + 2], int8>)
func.func private @sizes(!weft.tensor<[n * m, div(1 + n, 2), min(m, n), n + 2 + n], int8>)
