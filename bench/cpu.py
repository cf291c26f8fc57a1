"""The contests on a CPU, one after another."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench import contest, machine
from bench.contestants import Contestant, peers
from bench.process import Worker
from bench.report import Row
from bench.workloads import STEADY_GROUPS, Workload

LIMITED_GROUPS = [*STEADY_GROUPS, "decoding"]  # those whose FLOPs and bytes are known, and matter


@contextmanager
def confined(threads: int) -> Iterator[None]:
    """Workers inherit these cores. It is also the only way to set JAX's thread count."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, machine.cores()[:threads])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def measure(
    chosen: Sequence[tuple[str, Workload]],
    lineup: Callable[[int], Sequence[Contestant]],
    weft_bench: Path,
    rounds: int,
) -> Iterator[Row]:
    """The rows as they finish. `lineup` gives the contestants for a number of threads."""
    for threads in sorted({workload.threads for _, workload in chosen}, reverse=True):
        with confined(threads), ExitStack() as stack:
            workers = [stack.enter_context(Worker(entrant)) for entrant in lineup(threads)]
            # A judge that competes is one process, and one that does not starts only if asked.
            judges = {name: stack.enter_context(Worker(c)) for name, c in peers(threads).items()}
            judges |= {worker.contestant.name: worker for worker in workers}
            for name, workload in chosen:
                if workload.threads != threads:
                    continue
                judge = judges["onnxruntime" if workload.model else "pytorch"]
                entrants = [worker for worker in workers if worker.contestant.enters(workload)]
                entries = contest.run(workload, judge, entrants, rounds)
                limits = None
                if workload.group in LIMITED_GROUPS:
                    limits = machine.measure_limits(weft_bench, threads, workload.problem.traffic)
                yield Row(name, workload, entries, limits)
