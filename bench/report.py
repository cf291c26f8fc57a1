"""Turns measurements into a table and into JSON."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

from bench.contest import Entry
from bench.contestants import is_weft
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
        peers = [seconds for name, seconds in self.times.items() if not is_weft(name)]
        weft = self.times.get("weft")
        return min(peers) / weft if weft and peers else None

    @property
    def spread(self) -> float | None:
        """How much longer the slowest of Weft's modes takes than the fastest."""
        modes = [seconds for name, seconds in self.times.items() if is_weft(name)]
        return max(modes) / min(modes) - 1 if len(modes) > 1 else None

    @property
    def limit(self) -> float | None:
        """The least time that the machine's arithmetic and bandwidth allow."""
        if not self.limits:
            return None
        problem = self.workload.problem
        traffic = problem.traffic / 2 if self.workload.dtype == "bfloat16" else problem.traffic
        return max(
            problem.flops / self.limits.flops_per_second,
            traffic / self.limits.bytes_per_second,
        )


def geometric_mean(rows: Iterable[Row]) -> float | None:
    """The mean speedup; None where a row has none, since leaving it out could flatter the rest."""
    speedups = [row.speedup or 0 for row in rows]
    return statistics.geometric_mean(speedups) if all(speedups) else None


def geometric_means(rows: Sequence[Row]) -> dict[str, float | None]:
    groups = groupby(rows, lambda row: row.workload.group)
    return {group: geometric_mean(members) for group, members in groups}


def microseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e6:,.0f}" if seconds >= 1e-4 else f"{seconds * 1e6:#.3g}"


def ratio(speedup: float | None) -> str:
    return f"{speedup:.2f}x" if speedup else ""


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def cells(row: Row) -> dict[str, str]:
    """A row's text, by column."""
    weft = row.times.get("weft")
    return {
        "group": row.workload.group,
        "workload": row.name,
        **{entry.contestant: "failed" for entry in row.entries},
        **{name: microseconds(seconds) for name, seconds in row.times.items()},
        "speedup": ratio(row.speedup),
        "limit": microseconds(row.limit),
        "of limit": percent(row.limit / weft if row.limit and weft else None),
        "modes differ": percent(row.spread),
    }


def table(rows: Sequence[Row], contestants: Sequence[str]) -> str:
    lines: list[dict[str, str]] = []
    for group, mean in geometric_means(rows).items():
        members = [row for row in rows if row.workload.group == group]
        lines += map(cells, members)
        if mean and len(members) > 1:
            lines.append({"group": group, "workload": "geometric mean", "speedup": ratio(mean)})
    columns = ["group", "workload", *contestants, "speedup", "limit", "of limit", "modes differ"]
    used = [column for column in columns if any(line.get(column) for line in lines)]
    return markdown([used, *([line.get(column, "") for column in used] for line in lines)])


def summary(rows: Sequence[Row]) -> str:
    """The geometric mean of all the rows, and the worst."""
    if (mean := geometric_mean(rows)) is None:
        return "No geometric mean, since a case has no speedup."
    worst = min(rows, key=lambda row: row.speedup or 0)
    return (
        f"Cases: {len(rows)}. Geometric mean: {ratio(mean)}. "
        f"Worst: {ratio(worst.speedup)}, {worst.name}."
    )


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
        "threads": row.workload.threads,
        "seconds": row.times,
        "speedup": row.speedup,
        "spread": row.spread,
        "limit_seconds": row.limit,
        "limits": asdict(row.limits) if row.limits else None,
        "entries": [asdict(entry) for entry in row.entries],
    }
