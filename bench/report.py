"""Turns measurements into a table and into JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

from bench.contest import Entry
from bench.machine import Limits
from bench.workloads import Workload


@dataclass(frozen=True)
class Row:
    name: str
    workload: Workload
    entries: Sequence[Entry]
    limits: Limits | None

    @property
    def times(self) -> dict[str, float]:
        """Each contestant's seconds a call, by its fastest correct variant."""
        correct = [entry for entry in self.entries if not entry.failure]
        slowest_first = sorted(correct, key=lambda entry: -entry.seconds)
        return {entry.contestant: entry.seconds for entry in slowest_first}

    @property
    def speedup(self) -> float | None:
        """The fastest peer's time over Weft's."""
        peers = self.times
        weft = peers.pop("weft", None)
        return min(peers.values()) / weft if weft and peers else None

    @property
    def limit(self) -> float | None:
        """The least time that the machine's arithmetic and bandwidth allow."""
        if not self.limits:
            return None
        problem = self.workload.program(*self.workload.sizes)
        traffic = problem.traffic / 2 if self.workload.dtype == "bfloat16" else problem.traffic
        return max(
            problem.flops / self.limits.flops_per_second,
            traffic / self.limits.bytes_per_second,
        )


def geometric_means(rows: Sequence[Row]) -> dict[str, float | None]:
    """Each group's mean speedup; None where a row is missing, since that would flatter it."""
    means: dict[str, float | None] = {}
    for group, members in groupby(rows, lambda row: row.workload.group):
        speedups = [row.speedup or 0 for row in members]
        means[group] = statistics.geometric_mean(speedups) if all(speedups) else None
    return means


def microseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e6:,.0f}" if seconds >= 1e-4 else f"{seconds * 1e6:#.3g}"


def ratio(speedup: float | None) -> str:
    return f"{speedup:.2f}x" if speedup else ""


def table(rows: Sequence[Row], contestants: Sequence[str]) -> str:
    lines = [["group", "workload", *contestants, "speedup", "limit", "of limit"]]
    for group, mean in geometric_means(rows).items():
        members = [row for row in rows if row.workload.group == group]
        for row in members:
            cells = {entry.contestant: "failed" for entry in row.entries}
            cells |= {name: microseconds(seconds) for name, seconds in row.times.items()}
            weft = row.times.get("weft")
            share = f"{row.limit / weft:.0%}" if row.limit and weft else ""
            times = [cells.get(name, "") for name in contestants]
            limit = microseconds(row.limit)
            lines.append([group, row.name, *times, ratio(row.speedup), limit, share])
        if len(members) > 1:
            lines.append([group, "geometric mean", *[""] * len(contestants), ratio(mean), "", ""])
    return markdown(lines)


def markdown(lines: list[list[str]]) -> str:
    """A table of two text columns and then numbers, aligned to read as well in a terminal."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * n if i < 2 else "-" * (n - 1) + ":" for i, n in enumerate(widths)])

    def pad(column: int, cell: str) -> str:
        return cell.ljust(widths[column]) if column < 2 else cell.rjust(widths[column])

    return "\n".join(f"| {' | '.join(map(pad, range(len(line)), line))} |" for line in lines)


def as_json(row: Row) -> dict[str, object]:
    return {
        "name": row.name,
        "group": row.workload.group,
        "dtype": row.workload.dtype,
        "sizes": row.workload.sizes,
        "seconds": row.times,
        "speedup": row.speedup,
        "limit_seconds": row.limit,
        "limits": asdict(row.limits) if row.limits else None,
        "entries": [asdict(entry) for entry in row.entries],
    }
