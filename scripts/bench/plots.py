"""Draw the performance page's pictures from the saved results."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from scripts.bench import figures
from scripts.bench.harness import Result
from scripts.bench.programs import FIT, RESULTS, ROOT, SKLEARN, WEKA

COLORS = {FIT.name: "#0b6fb8", SKLEARN.name: "#e08214", WEKA.name: "#5e9c5a"}
GREY = "#9aa0a6"
Cases = list[list[Result]]


def peers(cases: Cases) -> Figure:
    """A panel of bars for each input."""
    figure, panels = _panels(len(cases))
    for axes, case in zip(panels, cases, strict=True):
        case = sorted(case, key=_seconds, reverse=True)
        colors = [COLORS[FIT.name] if result.program == FIT.name else GREY for result in case]
        bars = axes.barh([result.program for result in case], list(map(_seconds, case)), color=colors)
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.margins(x=0.15)
        axes.set_title(f"{case[0].input}\n{case[0].bytes / 1e6:,.0f} MB", fontsize=10)
        axes.set_xlabel("seconds")
    return figure


def paper(cases: Cases) -> Figure:
    """Time against columns, and against rows. Both experiments start from the first case."""
    figure, (left, right) = _panels(2)
    results = [result for case in cases for result in case]
    n, p = results[0].shape
    _lines(left, [result for result in results if result.shape[0] == n], 1, figures.SECONDS)
    _lines(right, [result for result in results if result.shape[1] == p], 0, figures.SECONDS)
    left.set(title=f"{n:,} rows", yscale="log")
    right.set(title=f"{p} columns", xscale="log", yscale="log")
    right.xaxis.set_major_formatter("{x:,.0f}")
    right.xaxis.set_minor_formatter(NullFormatter())
    for axes in left, right:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    return figure


def scaling(cases: Cases) -> Figure:
    """Time and memory against rows."""
    figure, panels = _panels(2)
    for axes, shown, title in zip(panels, (figures.SECONDS, figures.MEMORY), ("Time", "Memory"), strict=True):
        _lines(axes, cases[0], 0, shown)
        axes.set(title=title, xlim=0, ylim=0, xlabel="million rows")
        axes.xaxis.set_major_formatter(lambda rows, _: f"{rows / 1e6:g}")
    return figure


def _panels(count: int) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(10, 3.4), dpi=130, layout="constrained")
    panels = figure.subplots(1, count, squeeze=False)[0]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _lines(axes: Axes, results: list[Result], dimension: int, shown: figures.Figure) -> None:
    """A line for each program, against one dimension of the input."""
    for program in dict.fromkeys(result.program for result in results):
        points = sorted((r.shape[dimension], r.figures[shown.name]) for r in results if r.program == program)
        axes.plot(
            *zip(*points, strict=True), "o-", markersize=4, label=program, color=COLORS.get(program, GREY)
        )
    axes.set(xlabel=("rows", "columns")[dimension], ylabel=shown.name)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)


def _seconds(result: Result) -> float:
    return result.figures[figures.SECONDS.name]


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.bench.plots", description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="DIR", help="default: build/bench")
    parser.add_argument(
        "--out", type=Path, default=ROOT / "docs/images", metavar="DIR", help="default: docs/images"
    )
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for draw in peers, paper, scaling:
        path = args.results / f"{draw.__name__}.json"
        if not path.exists():
            parser.error(f"{path} is missing; run `python -m scripts.bench {draw.__name__}`")
        saved = json.loads(path.read_text())["cases"]
        cases = [[Result(**result) for result in case if result["status"] == "ok"] for case in saved]
        draw(cases).savefig(args.out / f"{draw.__name__}.png")


if __name__ == "__main__":
    main()
