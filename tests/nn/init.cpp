// nn::init gives the distributions that PyTorch documents.

#include <cmath>

#include "api/support.h"

namespace weft::test {
namespace {

namespace init = nn::init;

auto near(double value) { return Approx(value).epsilon(0.04); }
double variance(const Tensor& x) { return x.var().item<double>(); }

TEST_CASE("Xavier's and Kaiming's variances follow the fans") {
  manual_seed(0);
  const Tensor weight = nn::Conv1d(50, 100, 4).weight;  // The fans are 200 and 400.
  CHECK(variance(init::xavier_uniform_(weight, 3)) == near(9.0 * 2 / 600));
  CHECK(variance(init::xavier_normal_(weight)) == near(2.0 / 600));
  CHECK(variance(init::kaiming_normal_(weight, {.mode = "fan_out"})) == near(2.0 / 400));
  CHECK(variance(init::kaiming_uniform_(weight, {.a = std::sqrt(5)})) == near(1.0 / 600));
  CHECK(weight.abs().max().item<double>() == near(1 / std::sqrt(200)));
  CHECK((weight.is_leaf() && weight.requires_grad()));

  CHECK_THROWS_WITH(init::xavier_normal_(ones({3})), Catch::Contains("at least 2 dimensions"));
  CHECK_THROWS_WITH(init::kaiming_normal_(weight, {.mode = "fan"}), Catch::Contains("fan_in or"));
  CHECK_THROWS_WITH(init::calculate_gain("swish"), Catch::Contains("not known"));
}

TEST_CASE("a truncated normal has its moments, also far in a tail") {
  manual_seed(1);
  const Tensor x = empty({20000});
  CHECK(variance(init::trunc_normal_(x)) == near(0.7737));
  CHECK(x.abs().max().item<double>() <= 2);
  CHECK(variance(init::trunc_normal_(x, 0, 0.02)) == near(4e-4));
  CHECK((init::trunc_normal_(x, 0, 1, 6, INFINITY) - 6).mean().item<double>() == near(0.1585));
  CHECK_THROWS_AS(init::trunc_normal_(x, 0, 1, 1, -1), Error);
}

TEST_CASE("orthogonal, identity and Dirac weights") {
  const Tensor wide = init::orthogonal_(empty({3, 2, 4}), 2).flatten(1);
  CHECK(allclose(wide.mm(wide.t()), eye(3) * 4, 1e-5, 1e-5));
  CHECK(values(init::eye_(ones({2, 3}))) == Values{1, 0, 0, 0, 1, 0});

  const nn::Conv2d conv(4, 4, 3, {.padding = "same", .groups = 2, .bias = false});
  init::dirac_(conv.weight, 2);
  const Tensor image = randn({4, 3, 3});
  CHECK(allclose(conv(image), image));
}

}  // namespace
}  // namespace weft::test
