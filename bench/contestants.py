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

    def python(module: str) -> Callable[[], list[str]]:
        return lambda: [sys.executable, "-P", "-m", f"bench.peers.{module}"]

    forward = ["kernels", "inference", "floor"]
    everyone = [
        Contestant("pytorch", python("torch_eager"), pinned, [*forward, "training"]),
        Contestant("inductor", python("torch_compile"), pinned, [*forward, "training"]),
        Contestant("jax", python("jax_jit"), environment, [*forward, "training", "first_call"]),
        Contestant("onnxruntime", python("onnx_runtime"), environment, forward),
        Contestant("openvino", python("open_vino"), environment, forward),
        Contestant("libtorch", lambda: [build_libtorch()], environment, ["overhead"]),
    ]
    return {peer.name: peer for peer in everyone}


def build_libtorch() -> Path:
    """Builds the LibTorch worker against the torch wheel, unless it is up to date."""
    torch = Path(sysconfig.get_path("platlib"), "torch")
    program = Path(sys.prefix, f"libtorch-worker-{importlib.metadata.version('torch')}")
    sources = [BENCH / "peers/libtorch.cpp", BENCH / "cpp/worker.cpp"]
    newest = max(path.stat().st_mtime for path in [*sources, BENCH / "cpp/worker.h"])
    if not program.exists() or program.stat().st_mtime < newest:
        compiler = [os.environ.get("CXX", "g++"), "-std=c++20", "-O2", f"-I{BENCH / 'cpp'}"]
        libtorch = [f"-I{torch}/include", f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib"]
        libraries = ["-ltorch_cpu", "-lc10"]
        subprocess.run([*compiler, *sources, *libtorch, *libraries, "-o", program], check=True)
    return program
