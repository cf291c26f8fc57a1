#include <catch2/catch.hpp>

#include "compiler/random_program.h"
#include "compiler/values.h"

namespace weft::test {
namespace {

using Values = std::vector<double>;

/// Where a computed tensor's elements lie. Unlike `data_ptr`, asking changes nothing.
const void* address_of(const Tensor& tensor) { return stored(tensor).value().node->data(); }

TEST_CASE("small writes to a large tensor keep its buffer") {
  const Tensor table = stored(zeros({100, 2}));
  const void* before = address_of(table);
  for (int row = 0; row < 50; ++row) table[row] = tensor({1.0, 2.0}) * row;
  table[99] = table[49].flip({0});
  table.index_add_(0, tensor({98, 98}), ones({2, 2}));
  CHECK(address_of(table) == before);
  CHECK(values_of(table.slice(0, 97)) == Values{0, 0, 2, 2, 98, 49});
  CHECK(values_of(table.sum({0})) == Values{1225 + 100, 2450 + 51});
}

/// Whether the pending write to `table` is a scatter, and needs no memory beside it.
bool visits_only_its_slice(const Tensor& table) {
  const Explanation plan = explain(table);
  const auto scatters = [](const KernelReport& kernel) {
    return std::ranges::contains(kernel.ops, "last");
  };
  return plan.arena_bytes == 0 && std::ranges::count_if(plan.kernels, scatters) == 1;
}

TEST_CASE("a slice of any size is read, changed and written in one pass") {
  using View = Tensor (*)(const Tensor&);
  const auto [name, view] = GENERATE(table<const char*, View>({
      {"most rows", [](const Tensor& t) { return t.narrow(0, 1, 3); }},
      {"stepped", [](const Tensor& t) { return t.slice(2, 1, {}, 2); }},
      {"a row", [](const Tensor& t) { return t[1][2]; }},
      {"a block", [](const Tensor& t) { return t.narrow(1, 1, 4).slice(2, 2, 19, 3); }},
      {"a cache's position", [](const Tensor& t) { return t[2].narrow(1, 7, 1); }},
      {"transposed", [](const Tensor& t) { return t.transpose(0, 2).narrow(0, 3, 15); }},
      {"flattened", [](const Tensor& t) { return t.view(-1).narrow(0, 7, 400); }},
  }));
  CAPTURE(name);
  const Tensor table = stored(arange(4 * 6 * 20, kFloat32).view({4, 6, 20}).clone());
  const void* before = address_of(table);
  Values expected = values_of(table);
  for (const double position : values_of(view(table))) expected[std::lround(position)] += 0.5;

  view(table).add_(0.5);
  CHECK(visits_only_its_slice(table));
  CHECK(address_of(table) == before);
  CHECK(values_of(table) == expected);
}

TEST_CASE("rows that an index picks within a view go straight to the base") {
  const Tensor cache = stored(zeros({2, 50, 4}));
  const void* before = address_of(cache);
  cache[1].index_copy_(0, stored(tensor({7})), ones({1, 4}));
  CHECK(explain(cache).arena_bytes.constant() < 50 * 4 * 4);
  CHECK(address_of(cache) == before);
  CHECK(cache.sum().item<double>() == 4);
  CHECK(values_of(cache[1][7]) == Values{1, 1, 1, 1});
}

TEST_CASE("a slice that is read, changed and written stays whole if the step fails") {
  const Tensor table = stored(arange(40).view({4, 10}).clone());
  const Tensor rows = table.narrow(0, 0, 3);
  const Tensor divisors = stored(arange(-29, 1).view({3, 10}));
  CHECK_THROWS_WITH(eval_updates({{rows, floor_divide(rows, divisors)}}), Catch::Contains("zero"));
  CHECK(equal(table.flatten(), arange(40)));
}

/// A random chain of views. Two with one seed take the same steps.
Tensor random_view(Tensor x, uint64_t seed, int64_t shift = 0) {
  Dice dice(seed);
  for (int64_t steps = dice.between(1, 4); steps > 0 && x.dim() > 0; --steps) {
    const int64_t axis = dice.below(x.dim());
    const int64_t size = x.size(axis);
    const int64_t step = dice.between(1, 3);
    const int64_t length = dice.between(1, ((size - 1) / step) + 1);
    const int64_t span = ((length - 1) * step) + 1;
    const int64_t start = (dice.below(size) + shift) % (size - span + 1);
    switch (dice.below(6)) {
      case 0:
        x = x.select(axis, start);
        break;
      case 1:
        x = x.transpose(axis, -1);
        break;
      case 2:
        x = x.is_contiguous() ? x.flatten(axis) : x.unsqueeze(axis);
        break;
      default:
        x = x.slice(axis, start, start + span, step);
    }
  }
  return x;
}

TEST_CASE("random writes through views agree with writes to an array") {
  const uint64_t seed = GENERATE(from_range(random_seeds()));
  INFO("WEFT_RANDOM_SEED=" << seed);
  Dice dice(seed);
  const IntList shape{dice.between(1, 5), dice.between(1, 9), dice.between(1, 40)};
  const Tensor positions = stored(arange(element_count(shape)).view(shape).clone());
  const Tensor table = stored(positions.to(kFloat32));
  Values expected = values_of(table);

  for (int64_t writes = dice.between(1, 4); writes > 0; --writes) {
    const uint64_t chain = dice.below(1 << 30);
    const int64_t shift = dice.below(2);
    const Tensor target = random_view(table, chain);
    target.add_(shift == 0 ? target : random_view(table, chain, shift));

    const Values old = expected;
    const auto to = random_view(positions, chain).to_vector<int64_t>();
    const auto from = random_view(positions, chain, shift).to_vector<int64_t>();
    for (size_t i = 0; i < to.size(); ++i) expected[to[i]] += old[from[i]];
    if (dice.one_in(3)) eval(table);
  }
  CHECK(values_of(table) == expected);
}

TEST_CASE("a write in place spares a value that was taken before it") {
  const Tensor table = stored(ones({100, 2}));
  const Tensor earlier = table + 1;
  table[3] = tensor({5.0, 6.0});
  CHECK(values_of(table.sum({0})) == Values{104, 105});
  CHECK(values_of(earlier.sum({0})) == Values{200, 200});
}

TEST_CASE("a step that fails has written no row") {
  const Tensor table = stored(zeros({100, 2}));
  const Tensor next =
      table.index_add(0, tensor({1}), ones({1, 2})).index_add(0, tensor({100}), ones({1, 2}));
  CHECK_THROWS_WITH(eval_updates({{table, next}}), Catch::Contains("100"));
  CHECK(table.sum().item<double>() == 0);
}

TEST_CASE("running sums are right on either axis, at lengths around the vector width") {
  const int64_t length = GENERATE(1, 7, 8, 9, 33, 1000);
  const Tensor x = stored(arange(3 * length, kFloat32).view({3, length}));
  Values expected = values_of(x);
  for (int64_t i = 0; i < 3 * length; ++i) expected[i] += i % length > 0 ? expected[i - 1] : 0;
  CHECK(values_of(x.cumsum(1)) == expected);
  CHECK(values_of(stored(x.t().clone()).cumsum(0).t()) == expected);
}

}  // namespace
}  // namespace weft::test
