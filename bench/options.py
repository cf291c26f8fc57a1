"""The driver's command line, and the workloads that it chooses."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from bench import contestants, gpu, machine, shapes
from bench.workloads import DTYPES, MODELS, STEADY_GROUPS, WORKLOADS, Workload

EVERYTHING = WORKLOADS | MODELS


def make_parser() -> argparse.ArgumentParser:
    names = list(dict.fromkeys([*EVERYTHING, *(w.group for w in EVERYTHING.values())]))
    peers = list(contestants.peers(threads=1))
    cores = len(machine.cores())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times Weft beside its peers, and prints its speedup over the fastest of them.",
    )
    add = parser.add_argument
    add("--weft", type=Path, required=True, metavar="PATH", help="the weft-bench program")
    add("--cli", type=Path, metavar="PATH", help="the weft program, for ONNX models")
    add("--only", nargs="+", choices=names, metavar="NAME", help="of %(choices)s")
    add("--peers", nargs="*", choices=peers, metavar="PEER", help="of %(choices)s")
    add("--dtypes", nargs="+", choices=DTYPES, help="default: float32, or both on a GPU")
    add("--threads", type=int, default=cores, metavar="N", help="default: one a core")
    add("--rounds", type=int, default=15, metavar="N", help="turns each (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="default: %(default)s")
    add("--seconds", type=float, metavar="S", help="on a GPU, give up on what takes longer")

    add = parser.add_argument_group("on a CPU").add_argument
    add("--modes", action="store_true", help="also run Weft under jit and as an artifact")
    add("--models", action="store_true", help="time published models instead")
    add("--memory", action="store_true", help="measure peak memory beside PyTorch's instead")
    add("--no-autotune", action="store_true", help="leave out Inductor's max-autotune variants")
    add("--sweep", type=int, metavar="SEED", help="draw new shapes for each workload")
    add("--cases", type=int, metavar="N", help="of a sweep, for each workload (default: all 10)")
    add("--kinds", nargs="+", choices=shapes.KINDS, help="of a sweep's shapes (default: all)")
    return parser


def parse() -> argparse.Namespace:
    """The options, with the names and the workloads that they select as `chosen`."""
    parser = make_parser()
    args = parser.parse_args()

    on_gpu, sweeps = args.device == "cuda", args.sweep is not None
    if on_gpu and (args.modes or args.models or args.memory or sweeps):
        parser.error("--modes, --models, --memory and --sweep need --device cpu")
    if not on_gpu and args.seconds is not None:
        parser.error("--seconds needs --device cuda")
    if not sweeps and (args.cases is not None or args.kinds):
        parser.error("--cases and --kinds need --sweep")
    args.dtypes = args.dtypes or (DTYPES if on_gpu else ["float32"])
    peers = list(gpu.peers() if on_gpu else contestants.peers(threads=1))
    args.peers = peers if args.peers is None else args.peers
    if not set(args.peers) <= set(peers):
        parser.error(f"--peers: on {args.device} there are only {', '.join(peers)}")
    if not 1 <= args.threads <= len(machine.cores()):
        parser.error(f"--threads must be between 1 and the number of cores, {len(machine.cores())}")
    if args.rounds < 1 or (args.cases is not None and args.cases < 1):
        parser.error("--rounds and --cases must be positive")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: {args.json.parent} is not a folder")

    args.chosen = [case for dtype in args.dtypes for case in choose(args, dtype)]
    if not args.chosen:
        parser.error("these options leave no workload")
    for option in ["weft", "cli"] if any(w.model for _, w in args.chosen) else ["weft"]:
        path = getattr(args, option)
        if not (path and path.is_file() and os.access(path, os.X_OK)):
            parser.error(f"--{option}: {path} is not a program")
        setattr(args, option, path.absolute())
    return args


def choose(args: argparse.Namespace, dtype: str) -> list[tuple[str, Workload]]:
    if args.device == "cuda":
        offered = gpu.workloads(dtype)
    else:
        suite = MODELS if args.models else EVERYTHING if args.only else WORKLOADS
        only_steady = args.memory or args.sweep is not None or dtype != "float32"
        offered = {
            name: replace(workload, dtype=dtype, threads=args.threads)
            for name, workload in suite.items()
            if workload.group in STEADY_GROUPS or not only_steady
        }
    chosen = [(n, w) for n, w in offered.items() if not args.only or {n, w.group} & {*args.only}]
    if args.sweep is None:
        return chosen
    return [
        (f"{name} {' '.join(map(str, case.sizes))} ({kind}, threads: {case.threads})", case)
        for name, usual in chosen
        for kind, case in shapes.cases(name, usual, args.sweep)[: args.cases]
        if kind in (args.kinds or shapes.KINDS)
    ]
