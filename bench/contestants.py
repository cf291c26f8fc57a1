"""Who competes in which groups, and the command and environment that start each one's worker."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).parent


@dataclass(frozen=True)
class Contestant:
    name: str
    command: Callable[[], Sequence[str | Path]]
    environment: Mapping[str, str]
    groups: Sequence[str] = ()


def weft(program: Path, threads: int) -> Contestant:
    return Contestant("weft", lambda: [program, "--threads", str(threads), "--serve"], os.environ)


def python(module: str, *arguments: str) -> Callable[[], list[str]]:
    return lambda: [sys.executable, "-P", "-m", f"bench.peers.{module}", *arguments]


def peers(threads: int) -> dict[str, Contestant]:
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

    forward = ["kernels", "inference", "floor"]
    everyone = [
        Contestant("pytorch", python("torch_eager"), pinned, [*forward, "training"]),
        Contestant("inductor", python("torch_compile"), pinned, [*forward, "training"]),
        Contestant("jax", python("jax_jit"), environment, [*forward, "training", "first_call"]),
        Contestant("onnxruntime", python("onnx_runtime"), environment, forward),
        Contestant("openvino", python("open_vino"), environment, forward),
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
