"""The machine under test: its cores and its limits."""

import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


def cpu_name() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else platform.machine()


def cores() -> list[int]:
    """One logical CPU from each physical core that this process may use."""
    by_core: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        by_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(by_core.values())


@dataclass(frozen=True)
class Limits:
    flops_per_second: float
    bytes_per_second: float


def measure_limits(weft_bench: Path, threads: int, footprint: int) -> Limits:
    """The FMA peak, and the bandwidth of whichever memory level holds `footprint` bytes."""
    command = [str(weft_bench), "--threads", str(threads), "--limits", str(footprint)]
    return Limits(**json.loads(subprocess.check_output(command)))
