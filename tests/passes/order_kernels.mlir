// weft-opt --weft-order-kernels

!x = !weft.tensor<[4096], float32>
!sum = !weft.tensor<[], float32>

// CHECK-LABEL: @a_large_value_is_freed_before_the_next_is_made
// CHECK: "make a"
// CHECK: "sum a"
// CHECK: "make b"
// CHECK: "sum b"
func.func @a_large_value_is_freed_before_the_next_is_made(%x: !x) -> (!sum, !sum) {
  %0 = weft.kernel "make a" %x : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.apply "exp" %a : (!x) -> !x
    weft.yield %y : !x
  }
  %1 = weft.kernel "make b" %x : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.apply "log" %a : (!x) -> !x
    weft.yield %y : !x
  }
  %2 = weft.kernel "sum a" %0 : (!x) -> !sum {
  ^bb0(%a: !x):
    %y = weft.reduce "sum" %a [0] : (!x) -> !sum
    weft.yield %y : !sum
  }
  %3 = weft.kernel "sum b" %1 : (!x) -> !sum {
  ^bb0(%a: !x):
    %y = weft.reduce "sum" %a [0] : (!x) -> !sum
    weft.yield %y : !sum
  }
  return %2, %3 : !sum, !sum
}

// CHECK-LABEL: @an_overwriter_waits_for_the_other_readers
// CHECK: "read"
// CHECK: "overwrite"
func.func @an_overwriter_waits_for_the_other_readers(%x: !x {weft.reusable}) -> (!x, !sum) {
  %0 = weft.kernel "overwrite" %x : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.apply "exp" %a : (!x) -> !x
    weft.yield %y : !x
  }
  %1 = weft.kernel "read" %x : (!x) -> !sum {
  ^bb0(%a: !x):
    %y = weft.reduce "sum" %a [0] : (!x) -> !sum
    weft.yield %y : !sum
  }
  return %0, %1 : !x, !sum
}
