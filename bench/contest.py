"""One workload's contest: load the same data everywhere, check every result, time in rounds."""

import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.contestants import is_weft
from bench.job import ArrayFile, Job
from bench.process import Worker, WorkerError
from bench.workloads import Array, Workload

TURN_SECONDS = 0.04
SETTLING_ROUNDS = 2  # discarded: the scheduler takes this long to spread threads over idle cores
CHECKED_STEPS = 5  # of a program with state
WEFT_TOLERANCE = 2e-5  # twice the relative L2 error that Weft allows itself against float64
PEER_TOLERANCE = 2e-3  # admits a long sum taken naively, but not bfloat16
INDEX_TOLERANCE = 1e-3  # the share of indices that may differ, for near ties
BFLOAT16_TOLERANCE = 0.05  # for everyone, against float32
BFLOAT16_INDEX_TOLERANCE = 0.15  # with 8 bits, ties are common


@dataclass
class Entry:
    """One way in which one contestant runs the workload."""

    contestant: str
    variant: str
    error: float | None = None  # against the reference
    failure: str | None = None
    rounds: list[float] = field(default_factory=list)  # seconds a call

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)


Turn = tuple[Worker, Entry]


def run(workload: Workload, reference: Worker, workers: Sequence[Worker], n: int) -> list[Entry]:
    """Checks `workers` against `reference`, then gives each variant `n` turns."""
    unjudged = [Entry(worker.contestant.name, "default") for worker in workers]
    with recording_failure(unjudged), tempfile.TemporaryDirectory(prefix="weft-bench-") as folder:
        job = write_job(workload, Path(folder))
        expected = expected_result(reference, job)
        turns = [turn for worker in workers for turn in load_checked(worker, job, expected)]
        return take_turns(workload, job, turns, n)
    return unjudged


def take_turns(workload: Workload, job: Job, turns: Sequence[Turn], n: int) -> list[Entry]:
    for i in range(-SETTLING_ROUNDS, n):
        # Alternate the direction, so that nobody always follows the same rival.
        for worker, entry in reversed(turns) if i % 2 else turns:
            if entry.failure:
                continue
            with recording_failure([e for w, e in turns if w is worker]):
                seconds = (
                    STARTS[workload.group](worker, job)
                    if workload.group in STARTS
                    else worker.ask(time=entry.variant, seconds=TURN_SECONDS)
                )
                if i >= 0:
                    entry.rounds.append(seconds)
    return [entry for _, entry in turns]


def write_job(workload: Workload, folder: Path) -> Job:
    problem = workload.problem
    rng = np.random.default_rng(0)

    def write(name: str, array: Array) -> ArrayFile:
        array.draw(rng, array.shape).astype(array.dtype).tofile(folder / name)
        return ArrayFile(path=str(folder / name), dtype=array.dtype, shape=list(array.shape))

    training = workload.program.__name__.startswith("train_")
    return Job(
        program=workload.program.__name__,
        model=workload.model,
        variant="",
        sizes=list(workload.sizes),
        inputs=[write(f"input{i}", array) for i, array in enumerate(problem.inputs)],
        weights=[write(f"weight{i}", array) for i, array in enumerate(problem.weights)],
        options=workload.options,
        device=workload.device,
        dtype=workload.dtype,
        training=training,
        calls=CHECKED_STEPS if training or workload.group == "decoding" else 1,
        folder=str(folder),
    )


def without_randomness(job: Job) -> Job:
    """Contestants draw different dropout masks, so only runs without them can be compared."""
    return {**job, "options": dict.fromkeys(job["options"], 0.0)}


def expected_result(reference: Worker, job: Job) -> Any:
    # Rounding adds up over the steps, so the reference should have none to speak of.
    dtype = "float64" if job["training"] else "float32"
    return read_result(reference.ask(load=without_randomness(job) | {"dtype": dtype})[0])


def load_checked(worker: Worker, job: Job, expected: Any) -> list[Turn]:
    """Compares each variant's result with `expected`, and leaves `job` loaded."""
    exact = without_randomness(job)
    name = worker.contestant.name
    entries = [Entry(name, "default")]  # takes the blame if the worker dies while loading
    with recording_failure(entries):
        entries[:] = [
            check(Entry(name, variant["name"]), read_result(variant), expected, job["dtype"])
            for variant in worker.ask(load=exact)
        ]
        if job != exact:
            worker.ask(load=job)
    return [(worker, entry) for entry in entries]


def read_result(variant: dict[str, Any]) -> Any:
    return np.fromfile(variant["result"], np.float32).astype(np.float64)


def relative_error(actual: Any, expected: Any) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def check(entry: Entry, actual: Any, expected: Any, dtype: str) -> Entry:
    if actual.size != expected.size:
        entry.failure = f"gave {actual.size} elements instead of {expected.size}"
        return entry
    narrow = dtype == "bfloat16"
    if np.array_equal(expected, expected.round()):
        error = np.mean(actual != expected)
        tolerance = BFLOAT16_INDEX_TOLERANCE if narrow else INDEX_TOLERANCE
    else:
        error = relative_error(actual, expected)
        strict = WEFT_TOLERANCE if is_weft(entry.contestant) else PEER_TOLERANCE
        tolerance = BFLOAT16_TOLERANCE if narrow else strict
    if error <= tolerance:
        entry.error = float(error)
    else:
        entry.failure = f"differs from the reference by {error:.1e}"
    return entry


def first_call(worker: Worker, job: Job) -> float:
    """Seconds from inputs in memory to the first result, in a new process with a cold cache."""
    with Worker(worker.contestant) as fresh:
        return float(fresh.ask(load=job)[0]["first_call"])


def warm_start(worker: Worker, job: Job) -> float:
    """Seconds from starting a process to its first result, with the cache that `worker` filled."""
    with Worker(worker.contestant, worker.cache) as fresh:
        start = time.perf_counter()
        fresh.ask(load=job | {"calls": 0})
        return time.perf_counter() - start


STARTS = {"first_call": first_call, "warm_start": warm_start}


@contextmanager
def recording_failure(entries: Sequence[Entry]) -> Iterator[None]:
    """Lets the contest go on without a worker that dies."""
    try:
        yield
    except WorkerError as error:
        for entry in entries:
            entry.failure = str(error)
