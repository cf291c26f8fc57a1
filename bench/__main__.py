"""Times Weft beside its peers, and prints each workload's speedup over the fastest of them."""

import argparse
import importlib.metadata
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench import contest, contestants, gpu, machine, report
from bench.process import Worker
from bench.workloads import WORKLOADS, Workload

PACKAGES = {"cpu": ["torch", "jax", "onnxruntime", "openvino"], "cuda": ["torch", "jax"]}
UNLIMITED_GROUPS = ["overhead", "first_call"]  # bound by neither arithmetic nor bandwidth


def parse_arguments() -> argparse.Namespace:
    names = list(dict.fromkeys([*WORKLOADS, *(w.group for w in WORKLOADS.values())]))
    peers = list(contestants.peers(threads=1))
    cores = len(machine.cores())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--weft", type=Path, required=True, metavar="PATH", help="the weft-bench program")
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help="of %(choices)s")
    add("--peers", nargs="*", choices=peers, metavar="PEER", help="of %(choices)s")
    add("--threads", type=int, default=cores, metavar="N", help="default: one a core")
    add("--rounds", type=int, default=15, metavar="N", help="turns each (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    add("--device", choices=PACKAGES, default="cpu", help="default: %(default)s")
    add("--dtypes", nargs="+", choices=gpu.DTYPES, help="on a GPU (default: both)")
    add("--seconds", type=float, metavar="S", help="on a GPU, give up on what takes longer")
    args = parser.parse_args()

    on_gpu = args.device == "cuda"
    if not on_gpu and (args.dtypes or args.seconds is not None):
        parser.error("--dtypes and --seconds need --device cuda")
    args.dtypes = args.dtypes or (gpu.DTYPES if on_gpu else ["float32"])
    peers = list(gpu.peers()) if on_gpu else peers
    args.peers = peers if args.peers is None else args.peers
    if not set(args.peers) <= set(peers):
        parser.error(f"--peers: on {args.device} there are only {', '.join(peers)}")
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


def choose(args: argparse.Namespace) -> list[tuple[str, Workload]]:
    return [
        (name, workload)
        for dtype in args.dtypes
        for name, workload in (WORKLOADS if args.device == "cpu" else gpu.workloads(dtype)).items()
        if name in args.only or workload.group in args.only
    ]


def measure_on_cpu(args: argparse.Namespace) -> Iterator[report.Row]:
    # Workers inherit this. It is also the only way to set JAX's thread count.
    os.sched_setaffinity(0, machine.cores()[: args.threads])
    with ExitStack() as stack:
        weft = stack.enter_context(Worker(contestants.weft(args.weft, args.threads)))
        peers = {
            name: stack.enter_context(Worker(peer))
            for name, peer in contestants.peers(args.threads).items()
        }
        for name, workload in choose(args):
            rivals = [peers[p] for p in args.peers if workload.group in peers[p].contestant.groups]
            entries = contest.run(workload, peers["pytorch"], [weft, *rivals], args.rounds)
            limits = None
            if workload.group not in UNLIMITED_GROUPS:
                footprint = workload.program(*workload.sizes).traffic
                limits = machine.measure_limits(args.weft, args.threads, footprint)
            yield report.Row(name, workload, entries, limits)


def measure_on_gpu(args: argparse.Namespace, card: gpu.Card) -> Iterator[report.Row]:
    everyone = [gpu.weft(args.weft), *(gpu.peers()[p] for p in args.peers)]
    return gpu.measure(choose(args), everyone, card, args.rounds, args.seconds)


def describe(card: gpu.Card | None, rows: Sequence[report.Row], threads: int) -> str:
    if card:
        rates = [f"{r / 1e12:.0f} TFLOP/s in {dtype}" for dtype, r in card.flops_per_second.items()]
        return ", ".join([card.name, f"copy: {card.bytes_per_second / 1e9:,.0f} GB/s", *rates])
    peak = max((row.limits.flops_per_second for row in rows if row.limits), default=None)
    limit = f", FMA peak: {peak / 1e9:.0f} GFLOP/s" if peak else ""
    return f"{machine.cpu_name()}, threads: {threads}{limit}"


def main() -> int:
    args = parse_arguments()
    card = gpu.measure_card() if args.device == "cuda" else None
    versions = {package: importlib.metadata.version(package) for package in PACKAGES[args.device]}
    document: dict[str, object] = {
        "cpu": machine.cpu_name(),
        "gpu": card.name if card else None,
        "threads": args.threads,
        "versions": versions,
    }

    def save(**fields: object) -> None:
        document.update(fields)
        if args.json:
            args.json.write_text(json.dumps(document, indent=2) + "\n")

    rows: list[report.Row] = []
    order = choose(args)
    for row in measure_on_gpu(args, card) if card else measure_on_cpu(args):
        print(f"finished {row.name}, {row.workload.dtype}", file=sys.stderr)
        rows.append(row)
        rows.sort(key=lambda row: order.index((row.name, row.workload)))
        save(workloads=[report.as_json(row) for row in rows])

    print(f"\n{describe(card, rows, args.threads)}")
    print(", ".join(f"{package} {version}" for package, version in versions.items()))
    print("Median microseconds a call; speedup is the fastest peer's time over Weft's.")
    tables = {dtype: [row for row in rows if row.workload.dtype == dtype] for dtype in args.dtypes}
    for dtype, table in tables.items():
        print(f"\n{dtype}:\n\n{report.table(table, ['weft', *args.peers])}")
    save(geometric_means={dtype: report.geometric_means(table) for dtype, table in tables.items()})

    failures = [(row, entry) for row in rows for entry in row.entries if entry.failure]
    for row, entry in failures:
        who = f"{entry.contestant} ({entry.variant})"
        print(f"{row.name}, {row.workload.dtype}: {who} {entry.failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
