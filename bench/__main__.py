"""Times Weft beside its peers, and prints each workload's speedup over the fastest of them."""

import argparse
import importlib.metadata
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench import contest, contestants, machine, report
from bench.process import Worker
from bench.workloads import WORKLOADS

PACKAGES = ["torch", "jax", "onnxruntime", "openvino"]
UNLIMITED_GROUPS = ["overhead", "first_call"]  # bound by neither arithmetic nor bandwidth


def parse_arguments() -> argparse.Namespace:
    names = list(dict.fromkeys([*WORKLOADS, *(w.group for w in WORKLOADS.values())]))
    peers = list(contestants.peers(threads=1))
    cores = len(machine.cores())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--weft", type=Path, required=True, metavar="PATH", help="the weft-bench program")
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help="of %(choices)s")
    add("--peers", nargs="*", choices=peers, default=peers, metavar="PEER", help="of %(choices)s")
    add("--threads", type=int, default=cores, metavar="N", help="default: one a core")
    add("--rounds", type=int, default=15, metavar="N", help="turns each (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    args = parser.parse_args()

    args.weft = args.weft.absolute()
    if not (args.weft.is_file() and os.access(args.weft, os.X_OK)):
        parser.error(f"--weft: {args.weft} is not a program")
    if not 1 <= args.threads <= cores:
        parser.error(f"--threads must be between 1 and the number of cores, {cores}")
    if args.rounds < 1:
        parser.error("--rounds must be positive")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: {args.json.parent} is not a folder")
    return args


def measure(args: argparse.Namespace) -> Iterator[report.Row]:
    # Workers inherit this. It is also the only way to set JAX's thread count.
    os.sched_setaffinity(0, machine.cores()[: args.threads])
    with ExitStack() as stack:
        weft = stack.enter_context(Worker(contestants.weft(args.weft, args.threads)))
        peers = {
            name: stack.enter_context(Worker(peer))
            for name, peer in contestants.peers(args.threads).items()
        }
        for name, workload in WORKLOADS.items():
            if name not in args.only and workload.group not in args.only:
                continue
            print(f"timing {name}", file=sys.stderr)
            rivals = [peers[p] for p in args.peers if workload.group in peers[p].contestant.groups]
            entries = contest.run(workload, peers["pytorch"], [weft, *rivals], args.rounds)
            limits = None
            if workload.group not in UNLIMITED_GROUPS:
                footprint = workload.program(*workload.sizes).traffic
                limits = machine.measure_limits(args.weft, args.threads, footprint)
            yield report.Row(name, workload, entries, limits)


def main() -> int:
    args = parse_arguments()
    rows = list(measure(args))
    versions = {package: importlib.metadata.version(package) for package in PACKAGES}
    peak = max((row.limits.flops_per_second for row in rows if row.limits), default=None)

    print(f"\n{machine.cpu_name()}, threads: {args.threads}", end="")
    print(f", FMA peak: {peak / 1e9:.0f} GFLOP/s" if peak else "")
    print(", ".join(f"{package} {version}" for package, version in versions.items()))
    print("Float32; median microseconds a call; speedup is the fastest peer's time over Weft's.\n")
    print(report.table(rows, ["weft", *args.peers]))

    if args.json:
        document = {
            "cpu": machine.cpu_name(),
            "threads": args.threads,
            "versions": versions,
            "geometric_means": report.geometric_means(rows),
            "workloads": [report.as_json(row) for row in rows],
        }
        args.json.write_text(json.dumps(document, indent=2) + "\n")

    failures = [(row, entry) for row in rows for entry in row.entries if entry.failure]
    for row, entry in failures:
        print(f"{row.name}: {entry.contestant} ({entry.variant}) {entry.failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
