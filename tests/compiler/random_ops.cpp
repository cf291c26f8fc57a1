// The calls that random programs are made of.

#include <numeric>

#include "compiler/random_program.h"

namespace weft::test {
namespace {

constexpr int64_t kMostElements = 40'000;
/// Larger floats are not used again, so none overflows in only one order of summation.
constexpr double kLargestOperand = 200;

constexpr Effect kView{.kind = Effect::kView};

}  // namespace

void RandomProgram::grow() {
  const int x = pick();
  if (at(x).dtype() == kBool && !dice_.one_in(3)) return discontinuous(x);
  switch (dice_.below(22)) {
    case 0:
    case 1:
      return unary(x);
    case 2:
    case 3:
    case 4:
      return binary(x);
    case 5:
      return discontinuous(x);
    case 6:
    case 7:
    case 8:
      return static_cast<void>(view(x));
    case 9:
    case 10:
      return rearrange(x);
    case 11:
    case 12:
      return reduce(x);
    case 13:
      return normalize(as_float(x));
    case 14:
      return multiply(x);
    case 15:
      return slide(as_images(as_float(x)));
    case 16:
      return index(x);
    case 17:
      return subscript(x);
    case 18:
      return order(x);
    case 19:
      return write_selection(x);
    default:
      return write(x);
  }
}

int64_t RandomProgram::extent() {
  if (dice_.one_in(50)) return 0;
  if (dice_.one_in(2)) return dice_.between(1, 6);
  return dice_.among({7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 64, 67, 100, 130, 257, 1030});
}

/// An earlier value, most often the latest, or else a new input.
int RandomProgram::pick() {
  const auto count = std::ssize(steps_);
  for (int attempt = 0; count > 0 && attempt < 4; ++attempt) {
    const int x = static_cast<int>(attempt > 0 || dice_.one_in(4) ? dice_.below(count) : count - 1);
    if (at(x).dim() > 0 && at(x).dim() < 6 && at(x).numel() <= kMostElements &&
        size_of(x) <= kLargestOperand)
      return x;
  }
  IntList shape = IntList::filled(dice_.between(1, 4), 1);
  do {
    for (int64_t& size : shape) size = extent();
  } while (element_count(shape).constant() > kMostElements);
  return input(shape, dice_.one_in(2) ? kFloat32
                                      : dice_.among({kFloat32, kFloat64, kFloat64, kInt32, kInt64,
                                                     kInt8, kUInt8, kInt16, kFloat16, kBFloat16}));
}

int RandomProgram::input(const IntList& shape, DType dtype) {
  std::vector<double> values = dice_.fractions(element_count(shape).constant());
  // Whole numbers bring ties.
  if (!is_floating(dtype) || dice_.one_in(4)) {
    for (double& value : values)
      value = dtype <= kUInt8 ? std::floor(value + 1) : std::round(4 * value);
  }
  return add(CALL(tensor_of(values, shape, dtype)), {});
}

int RandomProgram::indices(const IntList& shape, int64_t end, int64_t first) {
  std::vector<double> values(element_count(shape).constant());
  for (double& value : values) value = static_cast<double>(dice_.between(first, end - 1));
  return add(CALL(tensor_of(values, shape, kInt64)), {});
}

/// A value of this type, if possible one that exists.
int RandomProgram::partner(const IntList& shape, DType dtype) {
  for (int id = 0; id < std::ssize(steps_); ++id) {
    if (at(id).sizes() == shape && at(id).dtype() == dtype && size_of(id) <= kLargestOperand &&
        dice_.one_in(2))
      return id;
  }
  return input(shape, dtype);
}

int RandomProgram::broadcast_partner(int x) {
  IntList shape = at(x).sizes();
  const bool broadcasts = dice_.one_in(2);
  for (int64_t& size : shape) {
    if (broadcasts && dice_.one_in(2)) size = size == 1 ? dice_.between(1, 5) : 1;
  }
  return partner(shape, at(x).dtype());
}

int RandomProgram::as_float(int x) {
  return at(x).dtype() >= kFloat32 ? x : add(CALL(a.to(kFloat32)), {x});
}

int RandomProgram::as_images(int x) {
  IntList shape = IntList::filled(4, 1);
  for (int64_t axis = -at(x).dim(); axis < 0; ++axis)
    shape[std::max<int64_t>(4 + axis, 0)] *= at(x).size(axis);
  return add(CALL(a.reshape(shape), shape), {x});
}

IntList RandomProgram::axes_of(int x) {
  IntList axes;
  for (int64_t axis = 0; axis < at(x).dim(); ++axis) {
    if (dice_.one_in(2)) axes.push_back(axis);
  }
  return axes.empty() ? IntList{at(x).dim() - 1} : axes;
}

void RandomProgram::unary(int x) {
  if (at(x).dtype() == kBool) x = as_float(x);
  add(dice_.among({CALL(-a), CALL(abs(a)), CALL(relu(a)), CALL(a * 2 + 1), CALL(tanh(a)),
                   CALL(sigmoid(a)), CALL(exp(-abs(a * 1.0))), CALL(log(abs(a * 1.0) + 1)),
                   CALL(sqrt(abs(a * 1.0) + 1)), CALL(erf(a)), CALL(sin(a)), CALL(a / 3),
                   CALL(a.clamp(0, 2)), CALL(a.to(kFloat64)), CALL(a.to(kFloat32)),
                   CALL(a.to(kBFloat16)), CALL(a + arange(a.size(-1), a.options().dtype(kInt64)))}),
      {x}, {.gain = 2});
}

void RandomProgram::binary(int x) {
  if (at(x).dtype() == kBool) x = as_float(x);
  const int y = broadcast_partner(x);
  if (dice_.one_in(3)) {
    add(dice_.among({CALL(a * b), CALL(a / (abs(b * 1.0) + 1)), CALL((a - b).pow(2))}), {x, y},
        {.gain = 2 * (1 + size_of(x) + size_of(y))});
  } else {
    add(dice_.among({CALL(a + b), CALL(b - a), CALL(maximum(a, b)), CALL(minimum(b, a))}), {x, y});
  }
}

void RandomProgram::discontinuous(int x) {
  if (!is_exact(x)) return unary(x);
  const int64_t dim = dice_.below(at(x).dim());
  const bool keep = dice_.one_in(2);
  if (at(x).dtype() == kBool) {
    add(dice_.among({CALL(where(a, b, -1)), CALL(b.masked_fill(a, 2)), CALL(a * b),
                     CALL(a.any({dim}, keep), dim, keep), CALL(a.all({dim}, keep), dim, keep),
                     CALL(b.masked_select(a))}),
        {x, partner(at(x).sizes(), kFloat32)});
  } else if (at(x).numel() > 0 && dice_.one_in(2)) {
    add(dice_.among({CALL(a.argmax(dim, keep), dim, keep), CALL(a.argmin(dim, keep), dim, keep),
                     CALL(a.argmax()), CALL(a == a.amax({dim}, true), dim)}),
        {x});
  } else if (const int y = broadcast_partner(x); is_exact(y)) {
    add(dice_.among({CALL(a < b), CALL(a == b), CALL(where(a > 0, a, b)), CALL(floor(a * 3.0)),
                     CALL((a * 3).to(kInt32)), CALL(a.to(kInt8))}),
        {x, y});
  }
}

int RandomProgram::view(int x) {
  const int64_t rank = at(x).dim();
  const int64_t dim = dice_.below(rank);
  const int64_t size = at(x).size(dim);
  const int64_t step = dice_.among({1, 1, 2, 3});
  const auto overlapping = [&](int id) {
    steps_[id].is_writable = false;
    return id;
  };
  switch (size == 0 ? 0 : dice_.below(7)) {
    case 0: {
      IntList order;
      for (int64_t axis = 0; axis < rank; ++axis) {
        order.push_back(axis);
        std::swap(order[axis], order[dice_.below(axis + 1)]);
      }
      return add(CALL(a.permute(order), order), {x}, kView);
    }
    case 1: {
      const int64_t start = dice_.below((size + 1) / 2);
      const int64_t end = dice_.between(size / 2, size);
      return add(CALL(a.slice(dim, start, end, step), dim, start, end, step), {x}, kView);
    }
    case 2: {
      const int64_t position = dice_.below(size);
      return add(CALL(a.select(dim, position), dim, position), {x}, kView);
    }
    case 3: {
      const int64_t window = dice_.between(1, std::min<int64_t>(size, 5));
      return overlapping(add(CALL(a.unfold(dim, window, step), dim, window, step), {x}, kView));
    }
    case 4: {
      IntList shape = at(x).unsqueeze(dim).sizes();
      shape[dim] = dice_.among({1, 2, 3, 17});
      return overlapping(add(CALL(a.unsqueeze(dim).expand(shape), dim, shape), {x}, kView));
    }
    default: {
      IntList shape{at(x).numel()};
      for (int64_t splits = dice_.below(4); splits > 0 && shape[0] > 0; --splits) {
        shape.push_back(std::gcd(shape[0], dice_.among<int64_t>({2, 3, 4, 6, 16, 35, 48, size})));
        shape[0] /= shape.back();
      }
      std::swap(shape[0], shape[dice_.below(shape.ssize())]);
      return add(CALL(a.reshape(shape), shape), {x},
                 steps_[x].alias.is_contiguous() ? kView : Effect());
    }
  }
}

void RandomProgram::rearrange(int x) {
  const int64_t dim = dice_.below(at(x).dim());
  IntList list;
  switch (dice_.below(at(x).dim() > 1 ? 4 : 3)) {
    case 0:
      list = axes_of(x);
      add(CALL(a.flip(list), list), {x});
      break;
    case 1:
      for (int64_t axis = at(x).dim() - 1; axis >= dim; --axis) {
        for (int side = 0; side < 2; ++side)
          list.push_back(dice_.between(at(x).size(axis) > 2 ? -1 : 0, 3));
      }
      add(dice_.among(
              {CALL(constant_pad_nd(a, list), list), CALL(constant_pad_nd(a, list, 1), list)}),
          {x});
      break;
    case 2:
      list = at(x).sizes();
      if (dice_.one_in(2)) list[dim] = std::min<int64_t>(extent(), 20);
      add(dice_.among({CALL(cat({a, b}, dim), dim), CALL(cat({b, a, b}, dim), dim)}),
          {x, partner(list, at(x).dtype())});
      break;
    default:
      add(dice_.among({CALL(a.tril(dim - 1), dim), CALL(a.triu(1 - dim), dim)}), {x});
  }
}

void RandomProgram::reduce(int x) {
  const IntList axes = axes_of(x);
  const bool keep = dice_.one_in(2);
  double terms = 1;
  for (const int64_t axis : axes) terms *= static_cast<double>(at(x).size(axis));
  if (terms > 0 && dice_.one_in(3)) {
    add(dice_.among({CALL(a.amax(axes, keep), axes, keep), CALL(a.amin(axes, keep), axes, keep)}),
        {x});
  } else if (dice_.one_in(4)) {
    const int64_t dim = axes[0];
    terms = static_cast<double>(at(x).size(dim));
    add(CALL(a.cumsum(dim), dim), {x}, {.gain = terms, .sum = terms * size_of(x)});
  } else if (at(x).is_floating_point() && dice_.one_in(2)) {
    const double size = 1 + size_of(x);
    add(dice_.among({CALL(a.mean(axes, keep), axes, keep),
                     CALL(a.var(axes, false, keep), axes, keep),
                     CALL(a - a.mean(axes, true), axes)}),
        {x}, {.gain = 8 * size, .sum = 4 * size * size});
  } else {
    add(CALL(a.sum(axes, keep), axes, keep), {x}, {.gain = terms, .sum = terms * size_of(x)});
  }
}

void RandomProgram::normalize(int x) {
  const int64_t dim = dice_.one_in(2) ? -1 : dice_.below(at(x).dim());
  const double size = 1 + size_of(x);
  add(dice_.among({CALL(a.softmax(dim), dim), CALL(a.log_softmax(dim), dim),
                   CALL(layer_norm(a, {a.size(-1)}, {}, {}, 1.0))}),
      {x}, {.gain = 4 * size, .sum = 4 * size});
}

void RandomProgram::multiply(int x) {
  if (at(x).dtype() == kBool) x = as_float(x);
  const int64_t depth = at(x).size(-1);
  const int64_t rows = depth == 0 ? kMostElements : at(x).numel() / depth;
  int64_t width = extent();
  if (width * std::max(rows, depth) > 2 * kMostElements) width = 2;

  IntList shape{depth, width};
  Call call = CALL(matmul(a, b));
  if (dice_.one_in(3)) {
    shape = {width, depth};
    call = at(x).dim() > 1 && dice_.one_in(2) ? CALL(matmul(b, a.transpose(-1, -2)))
                                              : CALL(linear(a, b));
  } else if (dice_.one_in(6)) {
    shape = {depth};
  } else if (at(x).dim() > 2 && dice_.one_in(2)) {
    shape = {at(x).size(-3), depth, std::min<int64_t>(width, 20)};
  }
  const int y = partner(shape, at(x).dtype());
  const auto terms = static_cast<double>(depth);
  add(call, {x, y},
      {.gain = terms * (size_of(x) + size_of(y)), .sum = terms * size_of(x) * size_of(y)});
}

void RandomProgram::slide(int x) {
  if (at(x).numel() == 0) return;
  IntList window, stride, padding, dilation;
  for (const int64_t axis : {2, 3}) {
    const int64_t size = at(x).size(axis);
    window.push_back(dice_.between(1, std::min<int64_t>(size, 3)));
    stride.push_back(dice_.among({1, 1, 2, 3}));
    padding.push_back(dice_.between(0, window.back() / 2));
    dilation.push_back(size >= 5 && dice_.one_in(4) ? 2 : 1);
  }
  if (dice_.one_in(3)) {
    add(CALL(max_pool2d(a, window, stride, padding, dilation), window, stride, padding, dilation),
        {x});
    return;
  }
  const int64_t channels = at(x).size(1);
  const int64_t groups = dice_.one_in(4) ? std::gcd<int64_t>(channels, 6) : 1;
  const int64_t outputs = groups * dice_.among({1, 3, 8, 16, 20});
  const int y = partner({outputs, channels / groups, window[0], window[1]}, at(x).dtype());
  const auto terms = static_cast<double>(at(y).numel()) / static_cast<double>(outputs);
  add(CALL(conv2d(a, b, {}, stride, padding, dilation, groups), stride, padding, dilation, groups),
      {x, y}, {.gain = terms * (size_of(x) + size_of(y)), .sum = terms * size_of(x) * size_of(y)});
}

}  // namespace weft::test
