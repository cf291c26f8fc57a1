// The cases, as a user of either library would write them.
#include "cases.h"

namespace sweep {
namespace {

using enum Check;

// A case's name, and a function of the inputs `in` that returns the expression.
#define CASE(name, ...) \
  name, []([[maybe_unused]] const Inputs& in) -> Result { return __VA_ARGS__; }

template <class Function>
Tensor gradient(const Tensor& x, Function f) {
  const Tensor leaf = x.detach().requires_grad_(true);
  f(leaf).sum().backward();
  return leaf.grad();
}

std::vector<Case> creation() {
  return {
      {CASE("zeros", lib::zeros({in.rows, in.columns}))},
      {CASE("full_like", lib::full_like(in.doubles, 2.5))},
      {CASE("arange", lib::arange(in.n))},
      {CASE("linspace", lib::linspace(0, 1, in.n))},
      {CASE("eye", lib::eye(in.rows, in.columns))},
  };
}

std::vector<Case> random_numbers() {
  return {
      {CASE("rand", lib::rand({in.n})), kMoments},
      {CASE("randn", lib::randn({in.n})), kMoments},
      {CASE("randint", lib::randint(100, {in.n})), kMoments},
      {CASE("bernoulli", lib::bernoulli(in.x, 0.8)), kMoments},
      {CASE("randperm", lib::randperm(in.n)), kMoments},
      {CASE("multinomial", lib::multinomial(in.positive, 32, true)), kMoments},
  };
}

std::vector<Case> arithmetic() {
  return {
      {CASE("add", in.x + in.y)},
      {CASE("mul scalar", in.x * 2.5)},
      {CASE("div", in.x / in.positive)},
      {CASE("relu", lib::relu(in.x))},
      {CASE("clamp", lib::clamp(in.x, -1, 1))},
      {CASE("maximum", lib::maximum(in.x, in.y))},
      {CASE("round", lib::round(in.x))},
      {CASE("remainder", lib::remainder(in.x, 0.75))},
      {CASE("less", in.x < in.y)},
      {CASE("where", lib::where(in.mask, in.x, in.y))},
      {CASE("add row", in.x + in.row)},
      {CASE("mul column", in.x * in.column)},
      {CASE("add row of 8", in.narrow + in.narrow[0])},
      {CASE("add transposed", in.x + in.transposed)},
      {CASE("neg transposed", -in.transposed)},
      {CASE("add stepped", in.x + in.stepped)},
  };
}

std::vector<Case> maths() {
  return {
      {CASE("sqrt", lib::sqrt(in.positive))},
      {CASE("exp", lib::exp(in.x))},
      {CASE("log", lib::log(in.positive))},
      {CASE("sin", lib::sin(in.x))},
      {CASE("tanh", lib::tanh(in.x))},
      {CASE("erf", lib::erf(in.x))},
      {CASE("sigmoid", lib::sigmoid(in.x))},
      {CASE("pow", lib::pow(in.positive, in.y))},
      {CASE("atan2", lib::atan2(in.x, in.y))},
      {CASE("exp transposed", lib::exp(in.transposed))},
      {CASE("tanh stepped", lib::tanh(in.stepped))},
  };
}

std::vector<Case> dtypes() {
  return {
      {CASE("add int8", in.bytes + in.bytes)},
      {CASE("mul int32", in.ints * in.ints)},
      {CASE("add int64", in.longs + in.longs)},
      {CASE("floor_divide int32", lib::floor_divide(in.ints, 7))},
      {CASE("remainder int64", in.longs % 7)},
      {CASE("and bool", in.mask & in.rare)},
      {CASE("equal int8", in.bytes == 3)},
      {CASE("mul float16", in.halves * in.halves)},
      {CASE("add bfloat16", in.bfloats + in.bfloats)},
      {CASE("exp bfloat16", lib::exp(in.bfloats)), kHalfPrecision},
      {CASE("mul float64", in.doubles * in.doubles)},
      {CASE("exp float64", lib::exp(in.doubles))},
      {CASE("to float16", in.x.to(lib::kFloat16))},
      {CASE("to bfloat16", in.x.to(lib::kBFloat16))},
      {CASE("to int32", in.x.to(lib::kInt32))},
      {CASE("from int8", in.bytes.to(lib::kFloat32))},
      {CASE("stepped to float64", in.stepped.to(lib::kFloat64))},
  };
}

std::vector<Case> in_place() {
  return {
      {CASE("add_", in.target.add_(in.y))},
      {CASE("mul_ scalar", in.target.mul_(-1))},
      {CASE("clamp_", in.target.clamp_(-1, 1))},
      {CASE("fill_", in.target.fill_(3))},
      {CASE("masked_fill_", in.target.masked_fill_(in.mask, 0))},
      {CASE("add_ row", in.target.add_(in.row))},
      {CASE("copy_ transposed", in.target.copy_(in.transposed))},
      {CASE("add_ to rows", in.target.narrow(0, 1, in.rows / 2).add_(1), in.target)},
      {CASE("add_ to stepped", in.target.slice(1, 0, in.columns, 2).add_(1), in.target)},
  };
}

std::vector<Case> shapes() {
  return {
      {CASE("transpose", in.transposed.contiguous())},
      {CASE("transpose 8 columns", in.narrow.t().contiguous())},
      {CASE("transpose 8 rows", in.wide.t().contiguous())},
      {CASE("transpose int8", in.bytes.t().contiguous())},
      {CASE("permute", in.x.view({in.rows, -1, 8}).permute({1, 0, 2}).contiguous())},
      {CASE("copy stepped", in.stepped.contiguous())},
      {CASE("cat rows", lib::cat({in.x, in.y}, 0))},
      {CASE("cat columns", lib::cat({in.x, in.transposed}, 1))},
      {CASE("cat 25", lib::cat(in.parts, 0))},
      {CASE("stack 25", lib::stack(in.parts, 1))},
      {CASE("stack last", lib::stack({in.x, in.y}, 2))},
      {CASE("pad", lib::constant_pad_nd(in.x, {1, 2, 3, 4}))},
      {CASE("pad reflect", lib::pad(in.x.unsqueeze(0), {3, 3, 3, 3}, "reflect"))},
      {CASE("flip", in.x.flip({1}))},
      {CASE("roll", in.x.roll({3, 5}, {0, 1}))},
      {CASE("repeat", in.row.repeat({in.rows / 2, 2}))},
      {CASE("repeat_interleave", in.x.repeat_interleave(2, 1))},
      {CASE("tril", in.x.tril())},
      {CASE("one_hot", lib::one_hot(in.some_columns.narrow(0, 0, in.rows), in.columns))},
  };
}

std::vector<Case> indexing() {
  return {
      {CASE("index_select rows", in.x.index_select(0, in.some_rows))},
      {CASE("index_select columns", in.x.index_select(1, in.some_columns))},
      {CASE("index_select transposed", in.transposed.index_select(0, in.some_rows))},
      {CASE("gather", in.x.gather(1, in.columns_of_each_row))},
      {CASE("index", in.flat.index({in.some_elements}))},
      {CASE("scatter", in.x.scatter(1, in.columns_of_each_row, 2))},
      {CASE("scatter_add", in.x.scatter_add(1, in.columns_of_each_row, in.y))},
      {CASE("scatter_reduce", in.x.scatter_reduce(1, in.columns_of_each_row, in.y, "amax"))},
      {CASE("index_add", in.x.index_add(0, in.some_rows, in.y))},
      {CASE("index_put_ rows", Tensor(in.target).index_put_({in.some_rows}, in.row))},
      {CASE("index_put_ sums", in.target.view({-1}).index_put_({in.some_elements}, in.flat, true))},
      {CASE("index_put_ mask", Tensor(in.target).index_put_({in.mask}, 0))},
      {CASE("masked_select", in.x.masked_select(in.mask))},
      {CASE("masked_select stepped", in.stepped.masked_select(in.rare))},
      {CASE("nonzero", in.mask.nonzero())},
      {CASE("nonzero rare", in.rare.nonzero())},
      {CASE("bincount", lib::bincount(in.columns_of_each_row.view({-1})))},
      {CASE("unique", std::get<0>(lib::_unique(in.longs)))},
  };
}

std::vector<Case> reductions() {
  return {
      {CASE("sum", in.positive.sum())},
      {CASE("sum rows", in.x.sum(1))},
      {CASE("sum columns", in.x.sum(0))},
      {CASE("sum rows of 8", in.narrow.sum(1))},
      {CASE("sum 8 columns", in.narrow.sum(0))},
      {CASE("sum columns of 8", in.wide.sum(0))},
      {CASE("sum transposed", in.transposed.sum(1))},
      {CASE("mean stepped", in.stepped.mean(1))},
      {CASE("sum float64", in.doubles.sum(1))},
      {CASE("sum bfloat16", in.bfloats.sum(1)), kHalfPrecision},
      {CASE("sum int32", in.ints.sum())},
      {CASE("sum bool", in.mask.sum())},
      {CASE("any", in.rare.any(1))},
      {CASE("prod", in.near_one.prod(1))},
      {CASE("max", in.x.max())},
      {CASE("amax columns", in.x.amax(0))},
      {CASE("max rows", in.x.max(1))},
      {CASE("argmax", in.x.argmax())},
      {CASE("argmax columns", in.x.argmax(0))},
      {CASE("argmax rows of 8", in.narrow.argmax(1))},
  };
}

std::vector<Case> statistics() {
  return {
      {CASE("var", in.x.var())},
      {CASE("var rows", in.x.var({1}, true, false))},
      {CASE("std columns", in.x.std({0}, true, false))},
      {CASE("norm", in.x.norm())},
      {CASE("norm rows of 8", in.narrow.norm(2, {1}))},
      {CASE("softmax rows", in.x.softmax(1))},
      {CASE("softmax columns", in.x.softmax(0))},
      {CASE("softmax rows of 8", in.narrow.softmax(1))},
      {CASE("log_softmax transposed", in.transposed.log_softmax(1))},
      {CASE("logsumexp rows", in.x.logsumexp({1}))},
  };
}

std::vector<Case> scans() {
  return {
      {CASE("cumsum", in.flat.cumsum(0))},
      {CASE("cumsum rows", in.x.cumsum(1))},
      {CASE("cumsum columns", in.x.cumsum(0))},
      {CASE("cumsum rows of 8", in.narrow.cumsum(1))},
      {CASE("cumsum transposed", in.transposed.cumsum(1))},
      {CASE("cumsum int64", in.longs.cumsum(1))},
      {CASE("cumprod rows", in.near_one.cumprod(1))},
  };
}

std::vector<Case> sorting() {
  return {
      {CASE("sort", in.flat.sort()), kFirstResult},
      {CASE("sort rows", in.x.sort(1)), kFirstResult},
      {CASE("sort columns", in.x.sort(0)), kFirstResult},
      {CASE("sort rows of 8", in.narrow.sort(1)), kFirstResult},
      {CASE("argsort int64", lib::argsort(in.longs.view({-1}), true, 0, false))},
      {CASE("topk", in.flat.topk(100))},
      {CASE("topk rows", in.x.topk(5))},
      {CASE("topk stepped", in.stepped.topk(5))},
      {CASE("median rows", std::get<0>(in.x.median(1)))},
  };
}

std::vector<Case> products() {
  return {
      {CASE("matmul", lib::matmul(in.a, in.b))},
      {CASE("matmul left transposed", lib::matmul(in.a.t(), in.b))},
      {CASE("matmul right transposed", lib::matmul(in.a, in.b.t()))},
      {CASE("matmul 8 rows", lib::matmul(in.y.narrow(0, 0, 8), in.x.t()))},
      {CASE("matmul 8 columns", lib::matmul(in.x, in.y.view({in.columns, -1}).narrow(1, 0, 8)))},
      {CASE("matmul gram", lib::matmul(in.narrow.t(), in.narrow))},
      {CASE("matmul float64", lib::matmul(in.doubles, in.doubles.narrow(0, 0, 24).t()))},
      {CASE("bmm", lib::bmm(in.batch, in.batch))},
      {CASE("mv", lib::mv(in.x, in.row[0]))},
      {CASE("mv transposed", lib::mv(in.transposed, in.row[0]))},
      {CASE("dot", lib::dot(in.flat, in.flat))},
      {CASE("outer", lib::outer(in.column.view({-1}), in.row[0]))},
      {CASE("einsum", lib::einsum("ij,ij->i", {in.x, in.y}))},
      {CASE("cdist", lib::cdist(in.x.narrow(1, 0, 32), in.y.narrow(1, 0, 32)))},
  };
}

std::vector<Case> factorisations() {
  return {
      {CASE("solve", lib::linalg_solve(in.definite, in.definite.narrow(1, 0, 4) + 1))},
      {CASE("inv", lib::linalg_inv(in.definite))},
      {CASE("slogdet transposed", lib::linalg_slogdet(in.definite.t()))},
      {CASE("cholesky", lib::linalg_cholesky(in.definite))},
      {CASE("qr", lib::linalg_qr(in.definite)), kMagnitudes},
      {CASE("svd", std::get<1>(lib::linalg_svd(in.definite)))},
      {CASE("eigh", std::get<0>(lib::linalg_eigh(in.definite)))},
      {CASE("inv batch", lib::linalg_inv(in.definite_batch))},
      {CASE("det batch", lib::linalg_det(in.definite_batch))},
      {CASE("cholesky batch", lib::linalg_cholesky(in.definite_batch))},
  };
}

std::vector<Case> gradients() {
#define GRADIENT(name, input, ...) \
  CASE("d " name, gradient(input, [&](const Tensor& x) -> Tensor { return __VA_ARGS__; }))
  return {
      {GRADIENT("tanh", in.x, lib::tanh(x * in.y))},
      {GRADIENT("broadcast", in.row, lib::relu(in.x + x))},
      {GRADIENT("log_softmax", in.x, x.log_softmax(1) * in.y)},
      {GRADIENT("amax", in.x, x.amax(1))},
      {GRADIENT("gather", in.x, x.gather(1, in.columns_of_each_row) * in.y)},
      {GRADIENT("slice", in.x, x.slice(1, 0, in.columns, 2).square())},
      {GRADIENT("matmul", in.a, lib::matmul(x, in.b.narrow(1, 0, 32)).square())},
  };
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all{
      {"creation", creation()},
      {"random", random_numbers()},
      {"arithmetic", arithmetic()},
      {"maths", maths()},
      {"dtypes", dtypes()},
      {"in_place", in_place()},
      {"shapes", shapes()},
      {"indexing", indexing()},
      {"reductions", reductions()},
      {"statistics", statistics()},
      {"scans", scans()},
      {"sorting", sorting()},
      {"products", products()},
      {"factorisations", factorisations()},
      {"gradients", gradients(), true},
  };
  return all;
}

}  // namespace sweep
