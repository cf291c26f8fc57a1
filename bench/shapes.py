"""Draws new sizes for the workloads, for `--sweep`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from bench.workloads import Workload

# A case may take this much, or a quarter more than the workload does at its usual sizes.
MOST_FLOPS = 16e9
MOST_BYTES = 256e6  # of the arrays, and of an intermediate
HUGE_CANDIDATES = 200

Range = tuple[int, int]  # the least and the most

LONG, WIDE, CLASSES, LAYERS = (1, 2**24), (4, 2**16), (2, 2000), (1, 3)
MLP = [LONG, WIDE, WIDE, WIDE, CLASSES]
ALEXNET = [LONG, (15, 512), CLASSES]  # a smaller image leaves nothing to the last pool
ENCODER = [LONG, LONG, LAYERS, WIDE, (1, 32), WIDE]

# For each of a program's sizes, in order. Some peers unroll layers and steps, and compile slowly.
RANGES: dict[str, Sequence[Range]] = {
    "gelu": [LONG, LONG],
    "softmax": [LONG, (2, 2**20)],
    "layer_norm": [LONG, WIDE],
    "poisson": [(1, 2**25)],
    "nearest": [LONG, WIDE, (1, 2**12)],
    "attention": [LONG, LONG, (1, 512)],
    "mlp": MLP,
    "gru": [LONG, (1, 64), WIDE, WIDE],
    "encoder": ENCODER,
    "alexnet": ALEXNET,
    "resnet18": [LONG, (8, 1024), CLASSES],
    "train_convnet": [LONG, (1, 64), (3, 512), (1, 256), WIDE, CLASSES],
    "train_mlp": MLP,
    "train_alexnet": ALEXNET,
    "train_encoder": [*ENCODER, CLASSES],
    "matmul": [LONG, (1, 2**16), LONG],
}


@dataclass(frozen=True)
class Size:
    usual: int
    least: int
    most: int

    def scaled(self, rng: Random, low: float, high: float) -> int:
        """From `low` to `high` times the usual size, evenly on a logarithmic scale."""
        usual = min(self.usual, self.most)
        bounds = [min(max(usual * factor, self.least), self.most) for factor in (low, high)]
        return round(math.exp(rng.uniform(*map(math.log, bounds))))

    def near(self, rng: Random) -> int:
        return self.scaled(rng, 1 / 3, 3)

    def small(self, rng: Random, choices: int) -> int:
        return min(self.least + rng.randrange(choices), self.most)


def next_prime(start: int) -> int:
    return next(n for n in count(max(start, 2)) if all(n % d for d in range(2, math.isqrt(n) + 1)))


def skinny(rng: Random, sizes: Sequence[Size]) -> list[int]:
    """One size is long, and another, if there is one, next to nothing."""
    drawn = [size.near(rng) for size in sizes]
    long = rng.choice([i for i, size in enumerate(sizes) if size.most >= 4 * size.usual])
    drawn[long] = sizes[long].scaled(rng, 4, 256)
    if others := [i for i, size in enumerate(sizes) if i != long and size.usual > size.least]:
        short = rng.choice(others)
        drawn[short] = sizes[short].small(rng, 3)
    return drawn


KINDS: dict[str, Callable[[Random, Sequence[Size]], list[int]]] = {
    "odd": lambda rng, sizes: [size.near(rng) | 1 for size in sizes],
    "prime": lambda rng, sizes: [next_prime(size.near(rng)) for size in sizes],
    "skinny": skinny,
    "tiny": lambda rng, sizes: [size.small(rng, 8) for size in sizes],
    "huge": lambda rng, sizes: [size.scaled(rng, 1 / 16, 64) for size in sizes],
}


def affordable(usual: Workload, kind: str, rng: Random) -> Iterator[Workload]:
    program = usual.program.__name__
    sizes = [Size(n, *bounds) for n, bounds in zip(usual.sizes, RANGES[program], strict=True)]
    most_flops = max(MOST_FLOPS, 1.25 * usual.problem.flops)
    most_bytes = max(MOST_BYTES, 1.25 * usual.problem.traffic)
    while True:
        drawn = KINDS[kind](rng, sizes)
        if program.endswith("encoder"):  # the heads must divide the width
            width, heads = drawn[3:5]
            drawn[3] = heads * next_prime(width // heads)
        workload = replace(usual, sizes=tuple(drawn))
        problem = workload.problem
        if problem.flops <= most_flops and max(problem.traffic, 4 * problem.scratch) <= most_bytes:
            yield workload


def cases(name: str, usual: Workload, seed: int) -> list[tuple[str, Workload]]:
    """Each kind of shape by its name, once on one thread and once on all.

    The kinds take turns, as do the thread counts, so that the first few cases are a fair sample.
    """
    rng = Random(f"{seed} {name}")
    kinds, counts = rng.sample(list(KINDS), len(KINDS)), rng.sample([1, usual.threads], 2)
    drawn = []
    for i, kind in enumerate(kinds if usual.threads == 1 else kinds * 2):
        draws = affordable(usual, kind, Random(f"{seed} {name} {i}"))
        candidates = [next(draws) for _ in range(HUGE_CANDIDATES if kind == "huge" else 1)]
        largest = max(candidates, key=lambda workload: workload.problem.traffic)
        drawn.append((kind, replace(largest, threads=counts[i % 2])))
    return drawn
