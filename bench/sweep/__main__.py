"""Times every family of tensor ops in Weft and in LibTorch, and prints the speedups."""

import argparse
import importlib.metadata
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from bench import contest, contestants, cpu, machine, report
from bench.job import Job
from bench.process import Worker, WorkerError

TURN_SECONDS = 0.01
CASE_SECONDS = 1  # no round starts after this long


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    tolerance: float


@dataclass(frozen=True)
class Row:
    case: Case
    elements: int
    weft: float = math.nan  # seconds a call
    libtorch: float = math.nan
    failure: str | None = None

    @property
    def speedup(self) -> float:
        return self.libtorch / self.weft


def parse_arguments() -> argparse.Namespace:
    cores = len(machine.cores())
    parser = argparse.ArgumentParser(prog="./dev bench sweep", description=__doc__)
    add = parser.add_argument
    add("--weft", type=Path, required=True, metavar="PATH", help="the weft-sweep program")
    add("--only", nargs="+", metavar="NAME", help="families or cases")
    add("--sizes", nargs="+", type=int, default=[3, 5, 7], choices=range(3, 8), help="powers of 10")
    add("--threads", type=int, choices=range(1, cores + 1), metavar="N", help="default: one a core")
    add("--rounds", type=int, default=5, metavar="N", help="turns each (default: %(default)s)")
    add("--busy", action="store_true", help="for a busy machine: the least CPU time of one thread")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    args = parser.parse_args()

    if not (args.weft.is_file() and os.access(args.weft, os.X_OK)):
        parser.error(f"--weft: {args.weft} is not a program")
    if args.busy and args.threads not in (None, 1):
        parser.error("--busy runs on one thread")
    if args.rounds < 1:
        parser.error("--rounds must be positive")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: {args.json.parent} is not a folder")
    args.weft = args.weft.absolute()
    args.threads = 1 if args.busy else args.threads or cores

    listing = subprocess.check_output([args.weft, "--list"], text=True).splitlines()
    cases = [Case(f, n, float(t)) for f, n, t in (line.split("\t") for line in listing)]
    families = list(dict.fromkeys(case.family for case in cases))
    only = set(args.only or families)
    if unknown := only - {*families, *(case.name for case in cases)}:
        parser.error(f"--only: no {sorted(unknown)}; the families are {', '.join(families)}")
    args.cases = [case for case in cases if only & {case.family, case.name}]
    return args


def disagreement(case: Case, elements: int, workers: Sequence[Worker]) -> str | None:
    """Loads the case into Weft and LibTorch, and compares their results."""
    with tempfile.TemporaryDirectory(prefix="weft-sweep-") as folder:
        job = Job(
            program=case.name,
            model="",
            variant="",
            sizes=[elements],
            device="cpu",
            dtype="float32",
            inputs=[],
            weights=[],
            options={},
            training=False,
            calls=1,
            folder=folder,
        )
        actual, expected = (contest.read_result(worker.ask(load=job)[0]) for worker in workers)
    if actual.size != expected.size:
        return f"gave {actual.size} samples instead of {expected.size}"
    error, scale = np.linalg.norm(actual - expected), np.linalg.norm(expected)
    return None if error <= case.tolerance * scale else f"differs by {error:.1e} in {scale:.1e}"


def run(case: Case, elements: int, workers: Sequence[Worker], args: argparse.Namespace) -> Row:
    times: dict[Worker, list[float]] = {worker: [] for worker in workers}
    try:
        if failure := disagreement(case, elements, workers):
            return Row(case, elements, failure=failure)
        deadline = time.monotonic() + CASE_SECONDS
        for i in range(args.rounds):
            for worker in reversed(workers) if i % 2 else workers:
                times[worker].append(worker.ask(time="", seconds=TURN_SECONDS, busy=args.busy))
            if time.monotonic() > deadline:
                break
    except WorkerError as error:
        return Row(case, elements, failure=f"a worker {error}")
    weft, libtorch = (min(t) if args.busy else statistics.median(t) for t in times.values())
    return Row(case, elements, weft, libtorch)


def measure(args: argparse.Namespace) -> Iterator[Row]:
    weft_side, libtorch_side = contestants.sweepers(args.weft, args.threads)
    libtorch_side.command()  # builds it, on any core
    with cpu.confined(args.threads), Worker(weft_side) as weft, Worker(libtorch_side) as libtorch:
        for power in args.sizes:
            for family, cases in groupby(args.cases, lambda case: case.family):
                print(f"timing {family} at 10^{power}", file=sys.stderr)
                for case in cases:
                    yield run(case, 10**power, [weft, libtorch], args)


def case_table(rows: Sequence[Row], args: argparse.Namespace) -> str:
    lines = [["family", "case"]]
    for power in args.sizes:
        lines[0] += [f"10^{power}: weft", "libtorch", "speedup"]
    for case in args.cases:
        lines.append([case.family, case.name])
        for row in (row for row in rows if row.case == case):
            times = map(report.microseconds, [row.weft, row.libtorch])
            lines[-1] += ["failed", "", ""] if row.failure else [*times, report.ratio(row.speedup)]
    return report.markdown(lines)


def summary(rows: Sequence[Row]) -> list[str]:
    """The geometric mean and the worst case. A failure voids both, since it could flatter them."""
    if any(row.failure for row in rows):
        return ["failed", ""]
    worst = min(rows, key=lambda row: row.speedup)
    mean = statistics.geometric_mean(row.speedup for row in rows)
    return [report.ratio(mean), f"{worst.case.name} {report.ratio(worst.speedup)}"]


def family_table(rows: Sequence[Row], args: argparse.Namespace) -> str:
    lines = [["family", "cases"]]
    for power in args.sizes:
        lines[0] += [f"10^{power}: mean", "worst"]
    groups = [(name, list(cases)) for name, cases in groupby(args.cases, lambda c: c.family)]
    for name, cases in [*groups, ("all", args.cases)]:
        lines.append([name, str(len(cases))])
        for power in args.sizes:
            lines[-1] += summary([r for r in rows if r.case in cases and r.elements == 10**power])
    return report.markdown(lines)


def main() -> int:
    args = parse_arguments()
    args.sizes = sorted(set(args.sizes))
    rows = list(measure(args))
    version = importlib.metadata.version("torch")
    print(f"\n{machine.cpu_name()}, threads: {args.threads}, LibTorch {version}")
    print("Microseconds a call; speedup is LibTorch's time over Weft's; means are geometric.\n")
    print(case_table(rows, args), family_table(rows, args), sep="\n\n")
    if args.json:
        timed = [asdict(row) for row in rows if not row.failure]
        document = {"cpu": machine.cpu_name(), "threads": args.threads, "rows": timed}
        args.json.write_text(json.dumps(document, indent=2) + "\n")

    failed = [row for row in rows if row.failure]
    for row in failed:
        print(f"{row.case.name} of {row.elements}: {row.failure}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
