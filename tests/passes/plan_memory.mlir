// weft-opt --weft-plan-memory

!x = !weft.tensor<[16 * n], float32>

// A flip cannot work in place, so these take turns in two places.
// CHECK-LABEL: @a_dead_value_gives_up_its_place
// CHECK-SAME: weft.arena_bytes = #weft.indices<[128 * n]>
// CHECK: "first" {{.*}}places = [#weft.indices<[0]>]
// CHECK: "second" {{.*}}places = [#weft.indices<[64 * n]>]
// CHECK: "third" {{.*}}places = [#weft.indices<[0]>]
// CHECK: "result" {{.*}}places = [1]
func.func @a_dead_value_gives_up_its_place(%x: !x) -> !x {
  %0 = weft.kernel "first" %x : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.view %a <[16 * n - 1 - i0]> : (!x) -> !x
    weft.yield %y : !x
  }
  %1 = weft.kernel "second" %0 : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.view %a <[16 * n - 1 - i0]> : (!x) -> !x
    weft.yield %y : !x
  }
  %2 = weft.kernel "third" %1 : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.view %a <[16 * n - 1 - i0]> : (!x) -> !x
    weft.yield %y : !x
  }
  %3 = weft.kernel "result" %2 : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.view %a <[16 * n - 1 - i0]> : (!x) -> !x
    weft.yield %y : !x
  }
  return %3 : !x
}

// CHECK-LABEL: @elementwise_kernels_work_in_place
// CHECK-SAME: {weft.reuses = 0 : i64}
// CHECK-SAME: weft.arena_bytes = #weft.indices<[64 * n]>
func.func @elementwise_kernels_work_in_place(%x: !x {weft.reusable}) -> !x {
  %0 = weft.kernel "first" %x : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.view %a <[16 * n - 1 - i0]> : (!x) -> !x
    weft.yield %y : !x
  }
  %1 = weft.kernel "second" %0 : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.apply "exp" %a : (!x) -> !x
    weft.yield %y : !x
  }
  %2 = weft.kernel "result" %x, %1 : (!x, !x) -> !x {
  ^bb0(%a: !x, %b: !x):
    %y = weft.apply "add" %a, %b : (!x, !x) -> !x
    weft.yield %y : !x
  }
  return %2 : !x
}

// CHECK-LABEL: @an_argument_read_out_of_step_is_not_reused
// CHECK-NOT: weft.reuses
func.func @an_argument_read_out_of_step_is_not_reused(%x: !x {weft.reusable}) -> !x {
  %0 = weft.kernel "result" %x : (!x) -> !x {
  ^bb0(%a: !x):
    %y = weft.view %a <[16 * n - 1 - i0]> : (!x) -> !x
    weft.yield %y : !x
  }
  return %0 : !x
}
