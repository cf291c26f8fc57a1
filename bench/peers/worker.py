"""The workers' end of the protocol in README.md. `cpp/worker.cpp` is the same in C++."""

import gc
import json
import os
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from bench.job import ArrayFile, Job

SAMPLE_SECONDS = 1e-4  # long enough to hide the cost of reading the clock
# Adam's usual settings, but for an epsilon that keeps steps from magnifying rounding.
LEARNING_RATE, BETA1, BETA2, EPSILON = 1e-3, 0.9, 0.999, 1e-3

Call = Callable[[], Any]  # returns once its output is in memory
ToHost = Callable[[Any], Any]  # makes an output into something that NumPy can read
Variants = Iterator[tuple[str, Call]]


def read(files: Sequence[ArrayFile]) -> list[Any]:
    return [np.fromfile(file["path"], file["dtype"]).reshape(file["shape"]) for file in files]


def keywords(job: Job) -> dict[str, float]:
    """A program's options, and the one size that its arrays do not show."""
    heads = {"heads": job["sizes"][4]} if job["program"].endswith("encoder") else {}
    return job["options"] | heads


def median_seconds(call: Call, duration: float) -> float:
    """Warms up for a quarter of `duration`, then samples for `duration`."""
    start, calls = perf_counter(), 0
    while perf_counter() - start < duration / 4:
        call()
        calls += 1
    batch = 1 + int(SAMPLE_SECONDS * calls / (perf_counter() - start))

    timer = timeit.Timer(call)
    start, samples = perf_counter(), list[float]()
    while len(samples) < 3 or perf_counter() - start < duration:
        samples.append(timer.timeit(batch) / batch)
    return statistics.median(samples)


def first_results(name: str, call: Call, job: Job, to_host: ToHost) -> dict[str, object]:
    start = perf_counter()
    output = call()
    first_call = perf_counter() - start
    with tempfile.NamedTemporaryFile(dir=job["folder"], delete=False) as result:
        for i in range(job["calls"]):
            result.write(np.asarray(to_host(call() if i else output), np.float32).tobytes())
    return {"name": name, "result": result.name, "first_call": first_call}


def serve(
    load: Callable[[Job], Variants],
    to_host: ToHost = lambda output: output,
    measure: Callable[[Any, float], float] = median_seconds,
) -> None:
    # Replies get the real standard output; whatever a library prints goes to standard error.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    calls: dict[str, Call] = {}
    for request in map(json.loads, sys.stdin):
        reply: object
        if job := request.get("load"):
            calls = {name: call for name, call in load(job) if job["variant"] in ("", name)}
            gc.collect()  # now, rather than inside a first call
            reply = [first_results(name, call, job, to_host) for name, call in calls.items()]
        else:
            reply = measure(calls[request["time"]], request["seconds"])
        print(json.dumps(reply), file=replies, flush=True)
