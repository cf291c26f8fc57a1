// weft-opt --weft-write-in-place --weft-fuse --weft-plan-memory

!table = !weft.tensor<[100, 8], float32>
!rows = !weft.tensor<[90, 8], float32>
!row = !weft.tensor<[1, 8], float32>
!start = !weft.tensor<[], int64>
!starts = !weft.tensor<[100, 8], int64>

// CHECK-LABEL: @a_row_goes_into_the_callers_buffer
// CHECK-SAME: {weft.reuses = 0 : i64}
// CHECK: weft.kernel {{.*}}weft.skips_copy
// CHECK: weft.scatter "last" {{.*}} <[i2, i1]>
func.func @a_row_goes_into_the_callers_buffer(%table: !table {weft.reusable}, %row: !row,
                                              %start: !start) -> !table {
  %0 = weft.view %start <[]> : (!start) -> !starts
  %1 = weft.view %row <[i0 - i2, i1]> with %0 else %table whole : (!row, !starts, !table) -> !table
  return %1 : !table
}

// CHECK-LABEL: @what_a_write_reads_is_stored_first
// CHECK: weft.kernel "its user overwrites what it reads"
// CHECK: weft.kernel {{.*}}weft.skips_copy
func.func @what_a_write_reads_is_stored_first(%table: !table {weft.reusable}) -> !table {
  %0 = weft.view %table <[99, 7 - i1]> : (!table) -> !row
  %1 = weft.view %0 <[i0 - 99, i1]> else %table whole : (!row, !table) -> !table
  return %1 : !table
}

// CHECK-LABEL: @a_table_that_others_read_is_not_scattered_into
// CHECK-NOT: weft.scatter
func.func @a_table_that_others_read_is_not_scattered_into(%table: !table, %row: !row) -> !table {
  %0 = weft.view %row <[i0 - 3, i1]> else %table whole : (!row, !table) -> !table
  return %0 : !table
}

// CHECK-LABEL: @most_rows_change_where_they_lie
// CHECK-SAME: {weft.reuses = 0 : i64}
// CHECK: weft.kernel {{.*}}weft.skips_copy
// CHECK: weft.apply "neg"
// CHECK: weft.scatter "last" {{.*}}weft.in_step
// CHECK-NOT: weft.kernel
func.func @most_rows_change_where_they_lie(%table: !table {weft.reusable}) -> !table {
  %0 = weft.view %table <[i0 + 1, i1]> : (!table) -> !rows
  %1 = weft.apply "neg" %0 : (!rows) -> !rows
  %2 = weft.view %1 <[i0 - 1, i1]> else %table whole : (!rows, !table) -> !table
  return %2 : !table
}

// CHECK-LABEL: @most_rows_move_in_one_pass
// CHECK-NOT: weft.scatter
func.func @most_rows_move_in_one_pass(%table: !table {weft.reusable}) -> !table {
  %0 = weft.view %table <[i0 + 2, i1]> : (!table) -> !rows
  %1 = weft.view %0 <[i0 - 1, i1]> else %table whole : (!rows, !table) -> !table
  return %1 : !table
}

// CHECK-LABEL: @a_write_within_a_write_is_one_scatter
// CHECK: weft.kernel {{.*}}weft.skips_copy
// CHECK-NOT: weft.view
// CHECK: weft.scatter "last" {{.*}} <[6, i1]>
func.func @a_write_within_a_write_is_one_scatter(%table: !table {weft.reusable}, %row: !row)
    -> !table {
  %0 = weft.view %table <[i0 + 1, i1]> : (!table) -> !rows
  %1 = weft.view %row <[i0 - 5, i1]> else %0 whole : (!row, !rows) -> !rows
  %2 = weft.view %1 <[i0 - 1, i1]> else %table whole : (!rows, !table) -> !table
  return %2 : !table
}
