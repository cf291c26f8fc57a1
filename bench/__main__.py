"""The driver: measures what the command line chooses, and reports it."""

import importlib.metadata
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from bench import contestants, cpu, gpu, machine, memory, options, report
from bench.contestants import MODES, Contestant
from bench.process import WorkerError

PACKAGES = {"cpu": ["torch", "jax", "onnxruntime", "openvino"], "cuda": ["torch", "jax"]}

Save = Callable[..., None]  # adds fields to the JSON file


def wefts(args: Namespace, threads: int) -> list[Contestant]:
    modes = list(MODES) if args.modes else ["lazy"]
    return [contestants.weft(args.weft, threads, mode) for mode in modes]


def lineup(args: Namespace, threads: int) -> list[Contestant]:
    peers = contestants.peers(threads, autotune=not args.no_autotune and args.sweep is None)
    rivals = [peers[name] for name in args.peers]
    return [*wefts(args, threads), contestants.weft_cli(args.cli), *rivals]


def measure(args: Namespace, card: gpu.Card | None) -> Iterator[report.Row]:
    if not card:
        return cpu.measure(args.chosen, partial(lineup, args), args.weft, args.rounds)
    everyone = [gpu.weft(args.weft), *(gpu.peers()[p] for p in args.peers)]
    return gpu.measure(args.chosen, everyone, card, args.rounds, args.seconds)


def describe(card: gpu.Card | None, rows: Sequence[report.Row], threads: int) -> str:
    if card:
        rates = [f"{r / 1e12:.0f} TFLOP/s in {dtype}" for dtype, r in card.flops_per_second.items()]
        return ", ".join([card.name, f"copy: {card.bytes_per_second / 1e9:,.0f} GB/s", *rates])
    peak = max((row.limits.flops_per_second for row in rows if row.limits), default=None)
    limit = f", FMA peak: {peak / 1e9:.0f} GFLOP/s" if peak else ""
    level = f" as {os.environ['WEFT_CPU']}" if "WEFT_CPU" in os.environ else ""
    return f"{machine.cpu_name()}{level}, threads: {threads}{limit}"


def compare_times(args: Namespace, card: gpu.Card | None, versions: str, save: Save) -> int:
    rows: list[report.Row] = []
    for row in measure(args, card):
        speedup = report.ratio(row.speedup)
        print(f"finished {row.name}, {row.workload.dtype} {speedup}", file=sys.stderr)
        rows.append(row)
        rows.sort(key=lambda row: args.chosen.index((row.name, row.workload)))
        save(workloads=[report.as_json(row) for row in rows])

    print(f"\n{describe(card, rows, args.threads)}\n{versions}")
    print("Median microseconds a call; speedup is the fastest peer's time over Weft's.")
    tables = {dtype: [row for row in rows if row.workload.dtype == dtype] for dtype in args.dtypes}
    tables = {dtype: table for dtype, table in tables.items() if table}
    for dtype, table in tables.items():
        print(f"\n{dtype}:\n\n{report.table(table, [*MODES.values(), *args.peers])}")
        if args.sweep is not None:
            print(f"\nSeed {args.sweep}. {report.summary(table)}")
    save(geometric_means={dtype: report.geometric_means(table) for dtype, table in tables.items()})

    failures = [(row, entry) for row in rows for entry in row.entries if entry.failure]
    for row, entry in failures:
        who = f"{entry.contestant} ({entry.variant})"
        print(f"{row.name}, {row.workload.dtype}: {who} {entry.failure}", file=sys.stderr)
    return 1 if failures else 0


def compare_memory(args: Namespace, versions: str, save: Save) -> int:
    rows = []
    for name, workload in args.chosen:
        threads = workload.threads
        try:
            with cpu.confined(threads):
                peaks = memory.measure(workload, wefts(args, threads))
        except WorkerError as error:
            print(f"{name}, {workload.dtype}: a worker {error}", file=sys.stderr)
            continue
        print(f"finished {name}, {workload.dtype}", file=sys.stderr)
        rows.append((name, workload, peaks))
        save(memory=[{"name": n, "dtype": w.dtype, "bytes": peaks} for n, w, peaks in rows])
    if rows:
        print(f"\n{describe(None, [], args.threads)}\n{versions}")
        print(f"Peak megabytes.\n\n{memory.table(rows)}")
    return 0 if len(rows) == len(args.chosen) else 1


def main() -> int:
    args = options.parse()
    card = gpu.measure_card() if args.device == "cuda" else None
    versions = {package: importlib.metadata.version(package) for package in PACKAGES[args.device]}
    document: dict[str, object] = {
        "cpu": machine.cpu_name(),
        "cpu_level": os.environ.get("WEFT_CPU"),
        "gpu": card.name if card else None,
        "threads": args.threads,
        "seed": args.sweep,
        "versions": versions,
    }

    def save(**fields: object) -> None:
        document.update(fields)
        if args.json:
            args.json.write_text(json.dumps(document, indent=2) + "\n")

    line = ", ".join(f"{package} {version}" for package, version in versions.items())
    return (
        compare_memory(args, line, save) if args.memory else compare_times(args, card, line, save)
    )


if __name__ == "__main__":
    sys.exit(main())
