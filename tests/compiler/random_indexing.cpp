// The calls of random programs that read, write or sort at positions.

#include "compiler/random_program.h"

namespace weft::test {

void RandomProgram::index(int x) {
  const int64_t dim = dice_.below(at(x).dim());
  const int64_t size = at(x).size(dim);
  if (size == 0 || at(x).dtype() == kBool) return;
  IntList shape = at(x).sizes();
  switch (dice_.below(6)) {
    case 0:
      add(CALL(a.index_select(dim, b), dim), {x, indices({dice_.between(0, 20)}, size)});
      break;
    case 1:
      shape[dim] = dice_.between(1, 20);
      add(CALL(a.gather(dim, b), dim), {x, indices(shape, size)});
      break;
    case 2: {
      const bool self = dice_.one_in(2);
      add(dice_.among({CALL(a.scatter(dim, b, c), dim), CALL(a.scatter(dim, b, 2), dim),
                       CALL(a.scatter_reduce(dim, b, c, "amax", self), dim, self),
                       CALL(c.scatter_reduce(dim, b, a, "amin", self), dim, self)}),
          {x, indices(shape, size), partner(shape, at(x).dtype())});
      break;
    }
    case 3:
      shape[dim] = dice_.between(0, 20);
      add(dice_.among({CALL(a.index_copy(dim, b, c), dim), CALL(a.index_fill(dim, b, 1), dim)}),
          {x, indices({shape[dim]}, size), partner(shape, at(x).dtype())});
      break;
    default: {
      const int positions = indices(shape, size);
      const int y = partner(shape, at(x).dtype());
      const auto terms = static_cast<double>(size + 1);
      add(dice_.among({CALL(a.scatter_add(dim, b, c), dim), CALL(c.scatter_add(dim, b, a), dim)}),
          {x, positions, y}, {.gain = terms, .sum = terms * (size_of(x) + size_of(y))});
    }
  }
}

void RandomProgram::write(int x) {
  if (dice_.one_in(2)) x = view(x);
  if (!steps_[x].is_writable || at(x).dtype() == kBool) return;
  const int y = partner(at(x).sizes(), at(x).dtype());
  add(dice_.among({CALL(a.add_(b.clone())), CALL(a.copy_(b.clone())), CALL(a.mul_(2)),
                   CALL(a.fill_(3)), CALL(a.dim() == 0 ? a : a.sub_(a.flip({-1})))}),
      {x, y}, {.kind = Effect::kWrite, .gain = 2});
}

void RandomProgram::subscript(int x) {
  if (at(x).numel() == 0) return;
  const int64_t first = at(x).size(0);
  const int64_t last = at(x).size(-1);
  const int rows = indices({dice_.between(1, 4), 1}, first, -first);
  if (at(x).dim() == 1) {
    add(CALL(a.index({b})), {x, rows});
    return;
  }
  add(dice_.among({CALL(a.index({b})), CALL(a.index({Ellipsis, None, c})),
                   CALL(a.index({b, Ellipsis, c})), CALL(a.index({Slice(1, None, 2), Ellipsis, c})),
                   CALL(a.index({b, -1})), CALL(a.take(c))}),
      {x, rows, indices({dice_.between(0, 20)}, last, -last)});
}

void RandomProgram::order(int x) {
  if (!is_exact(x) || at(x).dtype() == kBool || at(x).numel() == 0) return;
  const int64_t dim = dice_.below(at(x).dim());
  const int64_t k = dice_.between(1, at(x).size(dim));
  const bool flag = dice_.one_in(2);
  add(dice_.among({CALL(std::get<0>(a.sort(dim, flag)), dim, flag),
                   CALL(a.argsort(dim, flag), dim, flag),
                   CALL(std::get<0>(a.topk(k, dim, flag)), k, dim, flag),
                   CALL(std::get<1>(a.kthvalue(k, dim)), k, dim),
                   CALL(std::get<0>(a.median(dim, flag)), dim, flag),
                   CALL(searchsorted(std::get<0>(a.sort()), a, false, flag), flag), CALL(unique(a)),
                   CALL(std::get<1>(unique_dim(a, dim, true, true)), dim), CALL((a > 0).nonzero()),
                   CALL(a.index({a > 0})), CALL(a.index({a.select(-1, 0) > 0})),
                   CALL(a.masked_scatter(a > 0, -a))}),
      {x});
}

void RandomProgram::write_selection(int x) {
  if (dice_.one_in(2)) x = view(x);
  if (!steps_[x].is_writable || at(x).dtype() == kBool || at(x).dim() == 0 || at(x).numel() == 0)
    return;
  const int64_t dim = dice_.below(at(x).dim());
  const int64_t size = at(x).size(dim);
  IntList shape = at(x).sizes();
  shape[dim] = dice_.between(1, 9);
  const int positions = indices({shape[dim]}, size);
  const int y = partner(shape, at(x).dtype());
  const auto along = [dim](const TensorIndex& item) {
    std::vector<TensorIndex> items(dim, Slice());
    items.push_back(item);
    return items;
  };
  if (dice_.one_in(4)) {
    add(dice_.among({CALL(a.index_put_(along(b), c.clone(), true), dim),
                     CALL(a.index_add_(dim, b, c.clone()), dim)}),
        {x, positions, y},
        {.kind = Effect::kWrite, .gain = 10, .sum = 10 * (size_of(x) + size_of(y))});
  } else if (is_exact(x) && dice_.one_in(4)) {
    add(dice_.among({CALL(a.index_put_({a > 0}, 1)), CALL((a[a < 1] *= 2, a))}), {x},
        {.kind = Effect::kWrite});
  } else {
    add(dice_.among({CALL(a.index_put_(along(b), c.clone()), dim),
                     CALL(a.index_put_(along(b - size), 3), dim, size),
                     CALL(a.index_put_(along(b[0]), c.select(dim, 0).clone()), dim),
                     CALL(a.index_put_(along(Slice(1, None, 2)), 2), dim),
                     CALL(a.index_copy_(dim, b, c.clone()), dim)}),
        {x, positions, y}, {.kind = Effect::kWrite});
  }
}

}  // namespace weft::test
