// weft-opt --verify-diagnostics --split-input-file --output-split-marker=
// CHECK-NOT: @wrong

!x = !weft.tensor<[2, 3], float32>
!y = !weft.tensor<[3], float32>
func.func @wrong(%a: !x, %b: !y) {
  // expected-error @+1 {{needs operands of the result's shape}}
  %0 = weft.apply "add" %a, %b : (!x, !y) -> !x
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
!y = !weft.tensor<[2, 3], int32>
func.func @wrong(%a: !x, %b: !y) {
  // expected-error @+1 {{needs operands of one dtype}}
  %0 = weft.apply "add" %a, %b : (!x, !y) -> !x
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{has the unknown kind}}
  %0 = weft.apply "frobnicate" %a : (!x) -> !x
  return
}

// -----

!x = !weft.tensor<[2], float16>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{cannot compute in 16-bit floats}}
  %0 = weft.apply "exp" %a : (!x) -> !x
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{needs one index for each axis of the source}}
  %0 = weft.view %a <[i0]> : (!x) -> !x
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{uses a variable that is no coordinate or index}}
  %0 = weft.view %a <[i0, i2]> : (!x) -> !x
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
!y = !weft.tensor<[3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{must drop exactly the reduced axes}}
  %0 = weft.reduce "sum" %a [1] : (!x) -> !y
  return
}

// -----

!x = !weft.tensor<[m, n], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{has mismatched shapes}}
  %0 = weft.matmul %a, %a : (!x, !x) -> !x
  return
}

// -----

!x = !weft.tensor<[1, 1, 1, 3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{reads past the edge of its image}}
  %0 = weft.conv %a, %a strides [1] dilations [1] : (!x, !x) -> !x
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{needs a 0-d int64 count}}
  weft.read_size "n" = %a up_to <[6]> : !x
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{must carry a 0-d bool first}}
  %0 = weft.loop %a : (!x) -> !x {
  ^bb0(%b: !x):
    weft.yield %b : !x
  }
  return
}

// -----

!x = !weft.tensor<[2, 3], float32>
!y = !weft.tensor<[3], float32>
func.func @wrong(%a: !x) {
  // expected-error @+1 {{must yield one value like each result}}
  %0 = weft.kernel "" %a : (!x) -> !y {
  ^bb0(%b: !x):
    weft.yield %b : !x
  }
  return
}

// -----

// expected-error @+1 {{the order must name each axis once}}
!x = !weft.tensor<[2, 3], float32 order [0, 0]>

// -----

// expected-error @+1 {{panels need an axis of the tensor}}
!x = !weft.tensor<[2, 3], float32 panels 2 by 16>

// -----

// expected-error @+1 {{a size is negative}}
!x = !weft.tensor<[-1], float32>

// -----

// expected-error @+1 {{unknown dtype}}
!x = !weft.tensor<[2], float8>
