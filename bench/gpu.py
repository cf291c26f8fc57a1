"""The contests on a GPU. The peers take so long to compile that several load at once."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from bench import contest
from bench.contest import Entry
from bench.contestants import Contestant, python
from bench.machine import Limits
from bench.process import Worker, WorkerError
from bench.report import Row
from bench.workloads import WORKLOADS, Workload

# How many contests run at once. Those of the large groups need gigabytes each.
LARGE_GROUPS, LARGE_LANES = ["kernels", "floor"], 3
MODEL_GROUPS, MODEL_LANES = ["inference", "training"], 5
LOADING_SHARE = 0.9  # of the time allowed; the rest times whatever has loaded
OUT_OF_TIME = "ran out of time"


def enlarged(name: str, workload: Workload) -> tuple[int, ...]:
    if sizes := {"attention": (8 * 16, 4096, 128), "matmul": (8192, 8192, 8192)}.get(name):
        return sizes
    rows, *rest = workload.sizes
    return (64 * rows, *rest) if workload.group == "kernels" else workload.sizes


def workloads(dtype: str) -> dict[str, Workload]:
    return {
        name: replace(workload, sizes=enlarged(name, workload), device="cuda", dtype=dtype)
        for name, workload in WORKLOADS.items()
        if workload.group in LARGE_GROUPS + MODEL_GROUPS
    }


def weft(program: Path) -> Contestant:
    # The driver's cache of assembled PTX has a lock, which a frozen worker could be holding.
    return Contestant(
        "weft", lambda: [program, "--serve"], os.environ | {"CUDA_CACHE_DISABLE": "1"}
    )


def peers() -> dict[str, Contestant]:
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "TORCHINDUCTOR_COMPILE_THREADS": "4",
        "JAX_PLATFORMS": "cuda",
        # By default, each JAX process takes three quarters of the GPU's memory as it starts.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_PYTHON_CLIENT_MEM_FRACTION": "0.3",
    }
    return {
        "pytorch": Contestant("pytorch", python("torch_gpu", "eager"), environment),
        "inductor": Contestant("inductor", python("torch_gpu", "compiled"), environment),
        "jax": Contestant("jax", python("jax_jit"), environment),
    }


@dataclass(frozen=True)
class Card:
    name: str
    bytes_per_second: float  # read and written by a copy
    flops_per_second: dict[str, float]  # of cuBLAS on a large product, by dtype


def measure_card() -> Card:
    probe = subprocess.run(python("torch_gpu", "card")(), stdout=subprocess.PIPE)
    if probe.returncode != 0:
        sys.exit("bench: --device cuda needs a GPU that PyTorch can use")
    return Card(**json.loads(probe.stdout))


class Floor:
    """Lets any number of workers load at once, and freezes them while one contest is timed."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._busy: dict[Worker, str] = {}  # each with its kind of request
        self._refused: set[str] = set()

    def check(self, kind: str) -> None:
        if kind in self._refused:
            raise WorkerError(OUT_OF_TIME)

    def refuse(self, *kinds: str) -> None:
        """Ends the requests of these kinds, and allows no more."""
        self._refused.update(kinds)
        for worker, kind in self._busy.copy().items():
            if kind in kinds:
                worker.send_signal(signal.SIGKILL)

    def ask(self, worker: Worker, request: dict[str, object]) -> Any:
        kind = next(iter(request))
        try:
            with self._lock:
                self.check(kind)
                worker.send(request)
                self._busy[worker] = kind
            self.check(kind)  # `refuse` may have just missed this one
            return worker.receive()
        except WorkerError:
            worker.stop()
            self.check(kind)
            raise
        finally:
            self._busy.pop(worker, None)

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._lock:
            others = self._busy.copy()
            for worker in others:
                worker.send_signal(signal.SIGSTOP)
            try:
                yield
            finally:
                for worker in others:
                    worker.send_signal(signal.SIGCONT)


class FloorWorker(Worker):
    def __init__(self, contestant: Contestant, floor: Floor) -> None:
        super().__init__(contestant)
        self._floor = floor

    def ask(self, **request: object) -> Any:
        return self._floor.ask(self, request)


def run(workload: Workload, everyone: Sequence[Contestant], floor: Floor, n: int) -> list[Entry]:
    """As `contest.run`, with processes of its own, so that their memory goes back to the GPU."""
    unjudged = [Entry(contestant.name, "default") for contestant in everyone]
    with contest.recording_failure(unjudged), ExitStack() as stack:
        floor.check("load")
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="weft-bench-"))
        pool = stack.enter_context(ThreadPoolExecutor(len(everyone)))
        workers = {c.name: stack.enter_context(FloorWorker(c, floor)) for c in everyone}
        reference = workers.get("pytorch") or FloorWorker(peers()["pytorch"], floor)
        job = contest.write_job(workload, Path(folder))
        expected = contest.expected_result(stack.enter_context(reference), job)
        load = partial(contest.load_checked, job=job, expected=expected)
        turns = list(chain.from_iterable(pool.map(load, workers.values())))
        with floor.alone():
            return contest.take_turns(workload, job, turns, n)
    return unjudged


def measure(
    chosen: Sequence[tuple[str, Workload]],
    everyone: Sequence[Contestant],
    card: Card,
    rounds: int,
    seconds: float | None,
) -> Iterator[Row]:
    """The rows as they finish. Those that `seconds` cuts short have failures for entries."""
    floor = Floor()

    def row(name: str, workload: Workload) -> Row:
        limits = Limits(card.flops_per_second[workload.dtype], card.bytes_per_second)
        return Row(name, workload, run(workload, everyone, floor, rounds), limits)

    with ExitStack() as stack:
        large = stack.enter_context(ThreadPoolExecutor(LARGE_LANES))
        models = stack.enter_context(ThreadPoolExecutor(MODEL_LANES))
        stack.callback(floor.refuse, "load", "time")  # or an interrupt would wait for them all
        if seconds is not None:
            for kind, delay in ("load", LOADING_SHARE * seconds), ("time", seconds):
                timer = threading.Timer(delay, floor.refuse, [kind])
                timer.start()
                stack.callback(timer.cancel)
        futures = [
            (large if workload.group in LARGE_GROUPS else models).submit(row, name, workload)
            for name, workload in chosen
        ]
        for future in as_completed(futures):
            yield future.result()
