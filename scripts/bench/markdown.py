"""A suite's results as a Markdown table."""

from __future__ import annotations

from scripts.bench import figures
from scripts.bench.harness import Result

VERDICTS = {True: "holds", False: "**MISSED**", None: "not judged"}


def table(cases: list[list[Result]]) -> str:
    """A line for each program, and a column for each figure that any of them has."""
    found = {name for case in cases for result in case for name in result.figures}
    columns = [figure for figure in figures.ALL if figure.name in found]
    lines = [["input", "program", *(figure.name for figure in columns), "targets"]]
    lines.append(["---", "---", *["--:"] * len(columns), "---"])
    for case in cases:
        for above, result in zip([None, *case], case, strict=False):
            source = f"{result.input} ({result.bytes / 1e6:,.0f} MB)" if result.bytes else result.input
            lines.append(
                [
                    "" if above and above.input == result.input else source,
                    result.program if result.status == "ok" else f"{result.program} ({result.status})",
                    *(
                        format(result.figures[f.name], f.format) if f.name in result.figures else ""
                        for f in columns
                    ),
                    "; ".join(f"{target} {VERDICTS[holds]}" for target, holds in result.targets.items()),
                ]
            )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
