// Batches, Normalize and collate_tokens.

#include "api/support.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Epoch = std::vector<Values>;

Epoch next_epoch(data::Batches<1>& batches) {
  Epoch epoch;
  for (const auto& [x] : batches) epoch.push_back(values(x));
  return epoch;
}

Epoch first_epoch(int64_t samples, const data::BatchOptions& options) {
  data::Batches batches({arange(samples)}, options);
  Epoch epoch = next_epoch(batches);
  CHECK(std::ssize(epoch) == batches.size());
  CHECK(batches.epoch() == 1);
  return epoch;
}

TEST_CASE("batches come in order, and are shared among replicas") {
  CHECK(first_epoch(5, {.batch_size = 2}) == Epoch{{0, 1}, {2, 3}, {4}});
  CHECK(first_epoch(5, {.batch_size = 2, .drop_last = true}) == Epoch{{0, 1}, {2, 3}});
  CHECK(first_epoch(5, {.batch_size = 2, .num_replicas = 2}) == Epoch{{0, 2}, {4}});
  CHECK(first_epoch(5, {.batch_size = 2, .num_replicas = 2, .rank = 1}) == Epoch{{1, 3}, {0}});
  CHECK(first_epoch(5, {.drop_last = true, .num_replicas = 2}) == Epoch{{0}, {2}});
}

TEST_CASE("each epoch is a new permutation, which the seed decides and the tensors share") {
  const Tensor samples = arange(50);
  manual_seed(3);
  data::Batches batches({samples, samples * 2}, {.batch_size = 50, .shuffle = true});
  const auto [x, doubled] = batches.next();
  CHECK(equal(x * 2, doubled));
  CHECK(equal(msort(x), samples));
  CHECK(!equal(x, samples));
  CHECK(!equal(x, batches.next()[0]));
  manual_seed(3);
  CHECK(first_epoch(50, {.batch_size = 50, .shuffle = true})[0] == values(x));
  CHECK(first_epoch(50, {.batch_size = 50, .shuffle = true})[0] != values(x));
}

TEST_CASE("batches resume in the middle of an epoch") {
  data::Batches batches({arange(6)}, {.batch_size = 2, .shuffle = true});
  for (int i = 0; i < 4; ++i) batches.next();
  data::Batches resumed({arange(6)}, {.batch_size = 2, .shuffle = true});
  resumed.load_state_dict(batches.state_dict());
  data::Batches other({arange(6)}, {.batch_size = 3});
  CHECK_THROWS_WITH(other.load_state_dict(batches.state_dict()), Contains("batch 1 of 3"));
  for (const size_t count : {2, 3}) {
    const Epoch rest = next_epoch(resumed);
    CHECK(rest.size() == count);
    CHECK(rest == next_epoch(batches));
  }
}

TEST_CASE("Batches refuses what it cannot divide") {
  const Tensor x = zeros({4, 2});
  CHECK_THROWS_WITH(data::Batches({x, zeros({3})}), Contains("[4, 2] and [3]"));
  CHECK_THROWS_WITH(data::Batches({zeros({})}), Contains("0-d"));
  CHECK_THROWS_WITH(data::Batches({x}, {.batch_size = 0}), Contains("batch_size"));
  CHECK_THROWS_WITH(data::Batches({x}, {.batch_size = 5, .drop_last = true}), Contains("no batch"));
  CHECK_THROWS_WITH(data::Batches({x}, {.num_replicas = 2, .rank = 2}), Contains("no rank 2"));
  data::Batches batches({x});
  CHECK_THROWS_WITH(jit([&] { return batches.next()[0]; })(), Contains("pass the batch in"));
}

TEST_CASE("Normalize scales each channel") {
  const Tensor image = floats({1, 3, 10, 30}).view({2, 1, 2});
  const data::Normalize normalize({1, 10}, {2, 4});
  CHECK(values(normalize(image)) == Values{0, 1, 0, 5});
  CHECK(values(normalize(stack({image, image + 4}))) == Values{0, 1, 0, 5, 2, 3, 1, 6});
  const Tensor converted = data::Normalize({1}, {0.5}, kFloat64)(image.to(kUInt8));
  CHECK(converted.dtype() == kFloat64);
  CHECK(values(converted) == Values{0, 4, 18, 58});

  CHECK_THROWS_WITH(normalize(image.to(kUInt8)), Contains("floating-point"));
  CHECK_THROWS_WITH(normalize(image[0]), Contains("[..., 2, height, width]"));
  CHECK_THROWS_WITH(normalize(zeros({3, 1, 1})), Contains("[3, 1, 1]"));
  CHECK_THROWS_WITH(data::Normalize({1, 2}, {1, 2, 3}), Contains("2 and 3"));
  CHECK_THROWS_WITH(data::Normalize({}, {}), Contains("0 and 0"));
  CHECK_THROWS_WITH(data::Normalize({1}, {0}), Contains("zero"));
}

TEST_CASE("collate_tokens pads on either side, and compiles nothing") {
  using Tokens = std::vector<int64_t>;
  const Tensors sequences{tensor({4, 5, 2}), tensor({6, 2})};
  const auto collate = [&](const data::CollateOptions& options) {
    const Tensor batch = data::collate_tokens(sequences, 1, options);
    CHECK(batch.sizes() == IntList{2, 3});
    return batch.to_vector<int64_t>();
  };
  const int64_t programs = programs_built();
  CHECK(collate({}) == Tokens{4, 5, 2, 6, 2, 1});
  CHECK(collate({.left_pad = true, .device = kCPU}) == Tokens{4, 5, 2, 1, 6, 2});
  CHECK(collate({.move_eos_to_beginning = true}) == Tokens{2, 4, 5, 2, 6, 1});
  CHECK(collate({.eos_idx = 9, .left_pad = true, .move_eos_to_beginning = true}) ==
        Tokens{9, 4, 5, 1, 9, 6});
  CHECK(programs_built() == programs);
  CHECK(data::collate_tokens({tensor({1}, kInt32)}, 0).dtype() == kInt32);

  CHECK_THROWS_WITH(data::collate_tokens({}, 0), Contains("no sequences"));
  CHECK_THROWS_WITH(data::collate_tokens({zeros({2, 2})}, 0), Contains("1-D"));
  CHECK_THROWS_WITH(data::collate_tokens({sequences[0], zeros({2})}, 0), Contains("one dtype"));
  CHECK_THROWS_WITH(data::collate_tokens({zeros({2}, kUInt8)}, -100), Contains("does not fit"));
  CHECK_THROWS_WITH(data::collate_tokens({zeros({0})}, 0, {.move_eos_to_beginning = true}),
                    Contains("empty"));
}

}  // namespace
}  // namespace weft::test
