#!/usr/bin/env python3
"""Checks Weft on this machine's GPU, then times it beside PyTorch and JAX, within 8 minutes."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import IO, Literal

BUNDLE = Path(__file__).resolve().parent
# The benchmarks get whatever is left. Ten seconds of the 8 minutes are for unpacking.
TOTAL_SECONDS, CHECK_SECONDS, SANITIZER_SECONDS = 470, 120, 50
DRIVER_SECONDS = 25  # for the benchmarks' driver to start and to report, outside its own limit
STAGES = ["checks", "sanitizer", "benchmarks"]
SANITIZERS = ["memcheck", "racecheck", "synccheck"]
SANITIZED = ["test_gpu", "test_gpu_schedules"]
# Starting the driver is slow, but a fault on the GPU fails every later case of its process.
CASES_IN_A_SHARD = 8

Verdict = Literal["passed", "failed", "out of time"]
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Shard:
    suite: str
    command: Command
    cases: Sequence[str]


def execute(command: Command, output: IO[bytes], errors: IO[bytes], deadline: float) -> Verdict:
    if monotonic() >= deadline:
        return "out of time"
    # Nothing waits for a killed process, which may be stuck in the driver.
    process = subprocess.Popen(command, stdout=output, stderr=errors, process_group=0)
    try:
        status = process.wait(deadline - monotonic())
    except subprocess.TimeoutExpired:
        return "out of time"
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
    return "passed" if status == 0 else "failed"


def shards_of(program: Path, launcher: Command = (), label: str = "") -> Iterator[Shard]:
    # Catch2's exit status here is the number of cases.
    listing = subprocess.run([program, "--list-test-names-only"], capture_output=True, text=True)
    if not (cases := listing.stdout.splitlines()):
        sys.exit(f"run: {program.name} does not start: {listing.stderr}")
    count = -(-len(cases) // CASES_IN_A_SHARD)
    for mine in (cases[i::count] for i in range(count)):
        spec = ",".join(re.sub(r'([\\,\["~])', r"\\\1", case) for case in mine)
        command: Command = [*launcher, program, "--warn", "NoTests", "--durations", "yes", spec]
        yield Shard(program.name + label, command, mine)


def run_shards(shards: Sequence[Shard], log: Path, deadline: float) -> tuple[bool, str]:
    """Whether all have passed, and a line for each suite."""

    def run(shard: Shard) -> tuple[Verdict, str]:
        with tempfile.TemporaryFile() as output:
            verdict = execute(shard.command, output, output, deadline)
            output.seek(0)
            return verdict, output.read().decode(errors="replace")

    tallies = {shard.suite: Counter[Verdict]() for shard in shards}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool, log.open("w") as file:
        futures = {pool.submit(run, shard): shard for shard in shards}
        for future in as_completed(futures):
            shard, (verdict, output) = futures[future], future.result()
            tallies[shard.suite][verdict] += 1
            print(f"#### {verdict}: {shard.suite} {shard.cases}\n{output}", file=file, flush=True)
    lines = [
        f"{suite}, shards: {', '.join(f'{count} {verdict}' for verdict, count in tally.items())}"
        for suite, tally in tallies.items()
    ]
    return all(set(tally) == {"passed"} for tally in tallies.values()), "\n".join(lines)


def run_checks(results: Path, deadline: float) -> tuple[bool, str]:
    shards = [
        shard for program in sorted(BUNDLE.glob("bin/test_*")) for shard in shards_of(program)
    ]
    return run_shards(shards, results / "checks.log", deadline)


def run_sanitizer(results: Path, deadline: float) -> tuple[bool, str]:
    if not (sanitizer := shutil.which("compute-sanitizer")):
        return True, "not run: compute-sanitizer is not on the PATH"
    shards = [
        shard
        for tool in SANITIZERS
        for name in SANITIZED
        for shard in shards_of(
            BUNDLE / "bin" / name,
            [sanitizer, "--tool", tool, "--error-exitcode", "1"],
            f" under {tool}",
        )
    ]
    return run_shards(shards, results / "sanitizer.log", deadline)


def run_benchmarks(results: Path, deadline: float, options: Sequence[str]) -> tuple[bool, str]:
    seconds = max(1, int(deadline - monotonic()) - DRIVER_SECONDS)
    driver: Command = [sys.executable, "-P", "-m", "bench", "--weft", BUNDLE / "bin/weft-bench"]
    settings = ["--device", "cuda", "--rounds", "5", "--seconds", str(seconds), *options]
    tables = results / "benchmarks.md"
    with tables.open("wb") as output, (results / "benchmarks.log").open("wb") as log:
        verdict = execute(
            [*driver, *settings, "--json", results / "benchmarks.json"], output, log, deadline
        )
    return verdict == "passed", tables.read_text() + verdict


def main() -> int:
    start = monotonic()
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are ./dev bench's.")
    parser.add_argument("results", type=Path, help="a folder for the logs, which fill as it goes")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    args, options = parser.parse_known_args()
    results = args.results.absolute()
    results.mkdir(parents=True, exist_ok=True)
    stages = {
        "checks": lambda: run_checks(results, monotonic() + CHECK_SECONDS),
        "sanitizer": lambda: run_sanitizer(results, monotonic() + SANITIZER_SECONDS),
        "benchmarks": lambda: run_benchmarks(results, start + TOTAL_SECONDS, options),
    }

    # JAX and PyTorch read this too, so a toolkit that the machine has stays in charge.
    if not Path(os.getenv("CUDA_HOME", "/usr/local/cuda"), "nvvm/libdevice").is_dir():
        os.environ["CUDA_HOME"] = str(BUNDLE / "cuda")

    all_passed = True
    with tempfile.TemporaryDirectory() as cache, (results / "summary.txt").open("w") as summary:
        os.environ |= {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(BUNDLE), os.getenv("PYTHONPATH")])),
            "PYTHONUNBUFFERED": "1",
            "WEFT_CACHE_DIR": cache,
            "WEFT_CPU": "x86-64-v3",  # computes exp and log as the GPU does, for exact comparisons
            "WEFT_RECORDED": str(BUNDLE / "recorded"),
            "WEFT_TEST_DEVICE": "cuda",
        }
        for name in filter(args.stages.__contains__, STAGES):
            passed, report = stages[name]()
            all_passed &= passed
            for file in sys.stdout, summary:
                print(f"== {name}, at {monotonic() - start:.0f} s\n{report}", file=file, flush=True)
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
