"""Who competes in which groups, and the command and environment that start each one's worker."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import DTYPES, STEADY_GROUPS, Workload

BENCH = Path(__file__).parent
MODES = {"lazy": "weft", "jit": "weft jit", "artifact": "weft artifact"}  # and their contestants


@dataclass(frozen=True)
class Contestant:
    name: str
    command: Callable[[], Sequence[str | Path]]
    environment: Mapping[str, str]
    groups: Sequence[str] = ()
    dtypes: Sequence[str] = DTYPES

    def enters(self, workload: Workload) -> bool:
        return workload.group in self.groups and workload.dtype in self.dtypes


def is_weft(name: str) -> bool:
    return name in MODES.values()


def weft(program: Path, threads: int, mode: str = "lazy") -> Contestant:
    command: list[str | Path] = [program, "--threads", str(threads), "--mode", mode, "--serve"]
    only_lazy = ["first_call", "warm_start", "decoding"] if mode == "lazy" else []
    groups = [*STEADY_GROUPS, "overhead", *only_lazy]
    return Contestant(MODES[mode], lambda: command, os.environ, groups)


def weft_cli(program: Path) -> Contestant:
    return Contestant("weft", python("weft_cli", str(program)), os.environ, ["models"])


def python(module: str, *arguments: str) -> Callable[[], list[str]]:
    return lambda: [sys.executable, "-P", "-m", f"bench.peers.{module}", *arguments]


def peers(threads: int, autotune: bool = False) -> dict[str, Contestant]:
    # Overrides such as OPENBLAS_CORETYPE would hold a peer to older instructions.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")} | {
        "OMP_NUM_THREADS": str(threads),
        "JAX_PLATFORMS": "cpu",
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "ORT_DISABLE_TELEMETRY": "1",
        # Keep freed memory in the heap, or every large result is paid for in page faults.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_MMAP_THRESHOLD_": str(2**30),
        "MALLOC_TRIM_THRESHOLD_": str(2**34),
    }

    # Two of OpenMP's spinning threads on one core turn each barrier into milliseconds.
    pinned = environment | {"OMP_PROC_BIND": "true"}

    def libtorch() -> list[Path]:
        return [build_libtorch("worker", ["peers/libtorch.cpp"])]

    inductor = python("torch_compile", "autotune") if autotune else python("torch_compile")
    exported = ["kernels", "inference", "floor", "models"]
    everyone = [
        Contestant("pytorch", python("torch_eager"), pinned, [*STEADY_GROUPS, "decoding"]),
        Contestant("inductor", inductor, pinned, STEADY_GROUPS),
        Contestant("jax", python("jax_jit"), environment, [*STEADY_GROUPS, "first_call"]),
        Contestant("onnxruntime", python("onnx_runtime"), environment, exported, ["float32"]),
        Contestant("openvino", python("open_vino"), environment, exported),
        Contestant("libtorch", libtorch, environment, ["overhead"]),
    ]
    return {peer.name: peer for peer in everyone}


def sweepers(program: Path, threads: int) -> tuple[Contestant, Contestant]:
    """The sweep's workers: Weft's `program`, and the same sources built against LibTorch."""

    def libtorch() -> list[str | Path]:
        return [build_libtorch("sweep", ["sweep/cases.cpp", "sweep/main.cpp"]), "--serve"]

    return (
        Contestant("weft", lambda: [program, "--serve"], os.environ),
        Contestant("libtorch", libtorch, peers(threads)["pytorch"].environment),
    )


def build_libtorch(name: str, files: Sequence[str]) -> Path:
    """Builds a worker from these files against the torch wheel, unless it is up to date."""
    torch = Path(sysconfig.get_path("platlib"), "torch")
    program = Path(sys.prefix, f"libtorch-{name}-{importlib.metadata.version('torch')}")
    sources = [BENCH / file for file in [*files, "cpp/worker.cpp"]]
    headers = [header for source in sources for header in source.parent.glob("*.h")]
    newest = max(path.stat().st_mtime for path in [*sources, *headers])
    if not program.exists() or program.stat().st_mtime < newest:
        compiler = [os.environ.get("CXX", "g++"), "-std=c++20", "-O2", "-DSWEEP_LIBTORCH"]
        folders = [BENCH / "cpp", torch / "include", torch / "include/torch/csrc/api/include"]
        includes = [f"-I{folder}" for folder in folders]
        libraries = [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"]
        subprocess.run([*compiler, *includes, *sources, *libraries, "-o", program], check=True)
    return program
