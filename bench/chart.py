"""Draws the speedups of runs that were saved with --json, for light and dark pages alike."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from bench.contestants import is_weft
from bench.report import ratio

WIDTH, MARGIN, LINE = 720, 16, 20
LEFT, RIGHT, FIGURES = 160, 550, 610  # where the axis starts and ends, and where the speedups end
# Each has a contrast of over 4 with both white and black.
INK, FASTER, SLOWER = "#737c87", "#2f7fd1", "#c9611b"

Row = dict[str, Any]  # as `report.as_json` gives it


def text(x: float, y: float, words: str, anchor: str = "start", bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return (
        f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'
    )


def fastest_peer(row: Row) -> str:
    times: dict[str, float] = row["seconds"]
    return min((name for name in times if not is_weft(name)), key=times.__getitem__)


def elements(rows: Sequence[Row], means: dict[str, float | None], top: int) -> Iterator[str]:
    """Bars that grow from 1x on a logarithmic axis, a line each below `top`, under their groups."""
    octaves = [0, *(math.log2(row["speedup"]) for row in rows)]
    low, high = math.floor(min(octaves)), math.floor(max(octaves)) + 1

    def position(speedup: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(speedup) - low) / (high - low)

    y = top
    for group, members in groupby(rows, lambda row: row["group"]):
        y += LINE
        yield text(MARGIN, y, group.replace("_", " "), bold=True)
        yield text(FIGURES, y, ratio(means.get(group)), "end", bold=True)
        for row in members:
            y += LINE
            left, right = sorted([position(1), position(row["speedup"])])
            colour = FASTER if row["speedup"] >= 1 else SLOWER
            yield text(2 * MARGIN, y, row["name"])
            yield f'<path d="M{left:.1f} {y}H{right:.1f}" stroke="{colour}" stroke-width="12"/>'
            yield text(FIGURES, y, ratio(row["speedup"]), "end")
            yield text(FIGURES + 10, y, fastest_peer(row))
    for tick in (2.0**octave for octave in range(low, high + 1)):
        line = f"M{position(tick):.1f} {top + LINE // 2}V{y + LINE // 2}"
        yield f'<path d="{line}" stroke="{INK}" opacity="{1 if tick == 1 else 0.25}"/>'
        yield text(position(tick), top, f"{tick:g}x", "middle")


def draw(runs: Sequence[dict[str, Any]]) -> str:
    """Only the first run's first dtype is drawn, and only workloads that have a speedup."""
    first, dtype = runs[0], runs[0]["workloads"][0]["dtype"]
    rows = [r for run in runs for r in run["workloads"] if r["speedup"] and r["dtype"] == dtype]
    means = {g: m for run in runs for g, m in run["geometric_means"].get(dtype, {}).items()}
    title = "Weft's speedup over the fastest peer, with each group's geometric mean"
    machine = first["gpu"] or f"{first['cpu']}, threads: {first['threads']}"
    groups = len(list(groupby(row["group"] for row in rows)))
    height = (len(rows) + groups + 5) * LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
            f' width="{WIDTH}" font-family="sans-serif" font-size="13" fill="{INK}">',
            f"<title>{escape(title)}</title>",
            text(MARGIN, LINE, title, bold=True),
            text(MARGIN, 2 * LINE, f"{machine}, {dtype}"),
            *elements(rows, means, top=7 * LINE // 2),
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench chart", description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="JSON", help="of one machine")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="SVG")
    args = parser.parse_args()
    try:
        args.output.write_text(draw([json.loads(run.read_text()) for run in args.runs]))
    except (OSError, ValueError) as error:
        parser.error(str(error))
    except KeyError as error:
        parser.error(f"a file has no {error}, so it is not from a finished run of timings")


if __name__ == "__main__":
    main()
