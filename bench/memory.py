"""Each workload's peak memory, read from outside the contestants' processes."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench import contest, report
from bench.contestants import Contestant, peers
from bench.job import Job
from bench.process import Worker
from bench.workloads import WORKLOADS, Workload

# With these, glibc returns what is freed, so resident memory is what a library holds on to.
THRIFTY = {
    "MALLOC_MMAP_MAX_": str(2**20),
    "MALLOC_MMAP_THRESHOLD_": str(2**14),
    "MALLOC_TRIM_THRESHOLD_": "0",
}
# A first, tiny job starts the library: its compiler, or the modules that it imports on demand.
STARTER_SIZES = (2, 3, 4, 5, 6)

Peaks = dict[str, int]  # bytes, by contestant


def status(worker: Worker) -> dict[str, int]:
    text = Path(f"/proc/{worker.pid}/status").read_text()
    return {name: 1024 * int(size) for name, size in re.findall(r"(\w+):\s*(\d+) kB", text)}


def peak(contestant: Contestant, starter: Job, job: Job) -> int:
    """The most that a new process holds during warm calls, over what it held before the job."""
    with Worker(replace(contestant, environment={**contestant.environment, **THRIFTY})) as worker:
        worker.ask(load=starter)
        baseline = status(worker)["RssAnon"]
        (variant,) = worker.ask(load=job | {"calls": 0})
        worker.ask(time=variant["name"], seconds=contest.TURN_SECONDS)
        Path(f"/proc/{worker.pid}/clear_refs").write_text("5")  # forgets the peak so far
        worker.ask(time=variant["name"], seconds=contest.TURN_SECONDS)
        end = status(worker)
        return end["VmHWM"] - end["RssFile"] - baseline  # libraries' code does not count


def measure(workload: Workload, wefts: Sequence[Contestant]) -> Peaks:
    """PyTorch's figure is that of its thriftiest variant."""
    with (
        tempfile.TemporaryDirectory(prefix="weft-bench-") as folder,
        tempfile.TemporaryDirectory(prefix="weft-bench-") as starter_folder,
    ):
        job = contest.write_job(workload, Path(folder))
        mlp = replace(WORKLOADS["train_mlp" if job["training"] else "mlp"], sizes=STARTER_SIZES)
        starter = contest.write_job(mlp, Path(starter_folder))
        pytorch = peers(workload.threads)["pytorch"]
        with Worker(pytorch) as worker:
            variants = [variant["name"] for variant in worker.ask(load=job | {"calls": 0})]
        least = min(peak(pytorch, starter, job | {"variant": variant}) for variant in variants)
        return {weft.name: peak(weft, starter, job) for weft in wefts} | {"pytorch": least}


def table(rows: Sequence[tuple[str, Workload, Peaks]]) -> str:
    lines = [["workload", "dtype", *rows[0][2], "weft / pytorch"]]
    for name, workload, peaks in rows:
        megabytes = [f"{size / 1e6:,.1f}" for size in peaks.values()]
        share = peaks["weft"] / peaks["pytorch"] if peaks["pytorch"] > 0 else None
        lines.append([name, workload.dtype, *megabytes, report.percent(share)])
    return report.markdown(lines)
