#include <weft/frontend/sparse_gradient.h>

#include "api/support.h"

namespace weft::test {
namespace {

using detail::sparse_gradient, detail::SparseGradient;

Tensor new_table() { return computed(arange(4000.0).view({1000, 4}).clone()).requires_grad_(); }

Tensor look_up(const Tensor& table, const Tensor& indices) {
  return detail::sparse_lookup(table, indices);
}

/// Where the elements lie, without pinning them as `data_ptr` would.
const void* address(const Tensor& table) { return table.value().node->data(); }

SparseGradient rows_of(const Tensor& table) {
  if (const auto rows = sparse_gradient(table)) return *rows;
  throw Error("the gradient is dense");
}

void descend(const Tensor& table) {
  const NoGradGuard no_grad;
  const SparseGradient rows = rows_of(table);
  const Tensor next = rows.with_rows(table, rows.rows_of(table) - rows.values);
  eval_updates({{table, next}});
}

TEST_CASE("lookups and backward passes add up to one sparse gradient") {
  const Tensor table = new_table();
  (look_up(table, tensor({7, 2, 7})).sum() + look_up(table, tensor({2})).sum() * 10).backward();
  (look_up(table, tensor({9})).sum() * 5).backward();
  const SparseGradient rows = rows_of(table);
  CHECK(equal(rows.values, table.grad().index_select(0, rows.indices)));
  CHECK(values(table.grad().select(1, 0).index_select(0, tensor({2, 7, 9}))) == Values{11, 2, 5});
  CHECK(table.grad().sum().item<double>() == 72);
  CHECK(sparse_gradient(table));
}

TEST_CASE("a gradient is dense once anything else has added to it") {
  const Tensor table = new_table();
  const Tensor loss = look_up(table, tensor({1})).sum();
  SECTION("another use") { (loss + table.sum() * 0.5).backward(); }
  SECTION("a hook") {
    table.register_hook([](const Tensor& grad) -> Tensor { return grad + 0.5; });
    loss.backward();
  }
  SECTION("a write") {
    loss.backward();
    table.grad().add_(0.5);
  }
  SECTION("an earlier pass") {
    (table.sum() * 0.5).backward();
    loss.backward();
  }
  CHECK_FALSE(sparse_gradient(table));
  CHECK(values(table.grad().select(1, 0).narrow(0, 0, 2)) == Values{0.5, 1.5});
}

TEST_CASE("a sparse step writes in place, and leaves the dense gradient pending") {
  const Tensor table = new_table();
  const auto step = [&](const Tensor& indices) {
    table.mutable_grad() = Tensor();
    Tensor doubled = look_up(table, indices) * 2;
    doubled.sum().backward();
    descend(table);
    return doubled;
  };
  const auto jitted = jit(step);
  const bool uses_jit = GENERATE(false, true);
  const auto run = [&](const Tensor& indices) {
    return uses_jit ? jitted(indices) : step(indices);
  };

  run(tensor({5, 5, 6}));
  run(tensor({5, 6, 6}));
  const void* before = address(table);
  const int64_t programs = programs_built();
  const Tensor doubled = run(tensor({1, 0, 1}));
  CHECK(address(table) == before);
  CHECK(programs_built() == programs);
  CHECK_FALSE(table.grad().value().node->is_ready());
  CHECK(values(doubled.select(1, 0)) == Values{8, 0, 8});
  CHECK(values(table.select(1, 0).narrow(0, 0, 7)) == Values{-2, 0, 8, 12, 16, 14, 18});
  CHECK(values(table.grad().select(1, 0).narrow(0, 0, 3)) == Values{2, 4, 0});
}

}  // namespace
}  // namespace weft::test
