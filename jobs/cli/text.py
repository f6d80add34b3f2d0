"""Results as text for a terminal. Long lists are cut short; `show --csv` and `--json` have them whole."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from pca_core import Model
from pca_core.analysis import comparison, diagnostics, remarks, results
from pca_core.analysis.results import Table
from pca_core.analysis.selection import Selection
from pca_core.base import display
from pca_core.base.display import counted
from pca_core.base.errors import InputError
from pca_core.base.names import ROW_LABEL, numbered
from pca_core.methods.groups import Groups

WIDTH, NAME_CELLS = 100, 32
ROWS, COMPONENTS, NAMES = 30, 8, 12  # the most that a table or a list shows


def overview(model: Model) -> str:
    """What `fit` prints: the variance table, the columns used and skipped, and the gaps."""
    on_cut = "\n".join(map(_wrapped, remarks.on_cut(model)))
    return _paragraphs(
        [
            _heading(model),
            _variance(model),
            on_cut,
            _intake(model),
            _group_count(model),
            *map(_note, model.notes),
        ]
    )


def limits(model: Model) -> str:
    if model.recipe.intake.by:
        return "Each group has outlier limits of its own: see --group KEY."
    try:
        return _wrapped(str(model.outlier_limits()))
    except InputError:
        return ""


def details(model: Model) -> str:
    """What `show` prints: the overview, then loadings, communalities, KMO, Bartlett's test and the limits."""
    if not results.available(model, "components"):
        return _paragraphs([overview(model), limits(model)])
    try:
        adequacy = diagnostics.adequacy(model)
        kmo, verdict = adequacy.kmo_by_column, f"{adequacy}\nBartlett's test: {adequacy.bartlett}"
    except InputError as error:
        kmo, verdict = {}, _wrapped(f"{error}.")
    return _paragraphs(
        [
            overview(model),
            _loadings(model, kmo),
            *_quality(model),
            _between_components(model),
            *_supplementary(model),
            _groups(model),
            verdict,
            limits(model),
        ]
    )


def selection(chosen: Selection) -> str:
    measure = "variance explained" if chosen.target is None else f"R2 of {_name(chosen.target)}"
    steps = zip(chosen.columns, np.diff([0, *chosen.explained]), chosen.explained, strict=True)
    rows = [[display.printable(name), f"{gain:.2%}", f"{total:.2%}"] for name, gain, total in steps]
    return _aligned([["column", "adds", measure], *rows])


def _heading(model: Model) -> str:
    k, share = model.n_components, model.explained_variance_ratio[: model.n_components].sum()
    size = f"{counted(model.n_samples, 'row')}, {counted(len(model.columns), 'column')}"
    weighted = " (rows are counted by weight)" if model.recipe.intake.weights else ""
    kept = f"{counted(k, 'component')} {'keeps' if k == 1 else 'keep'} {share:.1%} of the variance"
    return f"{_wrapped(results.method(model))}\n{size}{weighted}: {kept}{model.projection.caveat}"


def _variance(model: Model) -> str:
    table, k = results.variance(model.projection), model.n_components
    rows = [[table.corner, *table.columns, *["rotated"] * bool(model.rotation), ""]]
    for i, (eigenvalue, share, reached) in enumerate(table.values[: k + 3]):
        if i == ROWS - 10 and k > ROWS:
            rows.append(["..."])
        elif i < ROWS - 10 or i >= k - 3 or k <= ROWS:
            rows.append([table.rows[i], f"{eigenvalue:#.5g}".rstrip("."), f"{share:.1%}", f"{reached:.1%}"])
            if model.rotation:
                rows[-1].append(f"{model.rotation.variances[i] / model.total_variance:.1%}" if i < k else "")
            rows[-1].append("kept" if i < k else "")
    return _aligned(rows)


def _intake(model: Model) -> str:
    census, asked = model.census, model.recipe.intake.missing
    policy = asked if asked == model.gap_rule else f"{asked} chose {model.gap_rule}"
    scaling, missing = model.projection.scaling, model.missing
    skipped = census.skipped | scaling.skipped(NAMES)
    count = len(census.skipped) + len(scaling.names) - len(model.columns) + len(scaling.fixed)
    lines = [_listing("Used", model.columns)]
    lines += [_listing(f"Logged ({option})", names) for option, names in model.recipe.logged.items()]
    lines += [_listing("Supplementary", names) for names in [model.recipe.intake.supplementary] if names]
    if skipped:
        lines.append(
            _listing("Skipped", list(skipped), lambda name: f" ({display.printable(skipped[name])})", count)
        )
    if missing:
        worst = sorted(missing, key=missing.__getitem__, reverse=True)
        lines.append(_listing(f"Missing cells (--missing {policy})", worst, lambda n: f" ({missing[n]:,})"))
    if census.dropped:
        lines.append(f"Dropped: {counted(census.dropped, 'row')} with a gap, of {census.rows:,}")
    if census.bad_rows:
        lines.append(f"Malformed and skipped: {counted(census.bad_rows, 'row')}")
    return "\n".join(lines)


def _loadings(model: Model, kmo: dict[str, float]) -> str:
    extras = {"KMO": kmo} if kmo else {}
    loadings = results.available(model, "loadings")
    whole, title = (
        loadings or results.TABLES["components"](model),
        "Loadings" if loadings else "Components (unit length)",
    )
    if loadings:
        extras = {"communality": dict(zip(model.columns, model.communalities, strict=True))} | extras
    part = whole.leading(ROWS, COMPONENTS)
    if part.values.shape != whole.values.shape:
        title += f": {len(part.rows)} leading columns of {len(whole.rows):,}, on {len(part.columns)} of "
        title += f"{counted(len(whole.columns), 'component')} (--csv gives all)"
    beside = [[values.get(name, np.nan) for values in extras.values()] for name in part.rows]
    return _decimals(
        title, Table("column", part.rows, (*part.columns, *extras), np.hstack([part.values, beside]))
    )


def _quality(model: Model) -> list[str]:
    """A larger model's would fill several screens."""
    if not results.available(model, "loadings"):
        return []
    if len(rows := np.arange(len(model.columns))) > ROWS:
        return ["`--csv contributions` and `--csv cos2` give those tables."]
    titles = {
        "contributions": "Contributions to each component, %",
        "cos2": "cos2: the share of each column that a component holds",
    }
    return [
        _decimals(title, results.TABLES[name](model).take(rows, COMPONENTS)) for name, title in titles.items()
    ]


def _supplementary(model: Model) -> list[str]:
    if not (table := results.available(model, "supplementary")):
        return []
    parts = np.split(np.arange(len(table.rows)), [len(model.recipe.described)])
    titles = "Supplementary columns: their correlations", "Supplementary levels: their mean scores"
    return [
        _decimals(
            title + f", {ROWS} of {len(rows):,} (--csv gives all)" * (len(rows) > ROWS),
            table.take(rows[:ROWS], COMPONENTS),
        )
        for title, rows in zip(titles, parts, strict=True)
        if len(rows)
    ]


def _group_count(model: Model) -> str:
    if not (by := model.recipe.intake.by):
        return ""
    groups = Groups(model)
    count = f"{counted(len(groups.places), 'group')} by {', '.join(map(_name, by))}"
    lines = [_wrapped(f"{count}. The table above is of all rows; `mrpca show` compares the groups.")]
    if small := groups.too_small:
        lines.append(
            _listing("Too small to fit", small, lambda key: f" ({counted(groups.rows(key), 'row')})")
        )
    return "\n".join(lines)


def _groups(model: Model) -> str:
    if not model.recipe.intake.by:
        return ""
    found, count = comparison.groups(model, ROWS), len(Groups(model).places)
    rows = [["group", "rows", "kept", *numbered(comparison.SHARES, "PC"), "angle"]]
    for group in (x for x in found if not x.unfitted):
        shares = [f"{share:.1%}" for share in group.shares] + [""] * (comparison.SHARES - len(group.shares))
        rows.append(
            [_name(group.key), f"{group.rows:,.15g}", str(group.n_components), *shares, f"{group.angle:.1f}"]
        )
    title = "Groups: leading shares, and the degrees between their first two components and those of all rows"
    part = [f"The {ROWS} largest of {count:,} (--csv groups gives all)"] * (count > ROWS)
    unfitted = [
        _wrapped(f"{_name(x.key)} has no model: {display.printable(x.unfitted)}") for x in found if x.unfitted
    ]
    return "\n".join([title, *part, _aligned(rows), *unfitted])


def _between_components(model: Model) -> str:
    if not model.rotation or model.analysis.rotate != "promax":
        return ""
    correlations = model.rotation.correlations[:COMPONENTS, :COMPONENTS]
    names = results.variance(model.projection).rows[: len(correlations)]
    return _decimals("Correlations between the components", Table("", names, names, correlations))


def _decimals(title: str, table: Table) -> str:
    rows = [
        [_name(name), *("" if np.isnan(x) else f"{round(x, 3) + 0:.3f}" for x in values)]
        for name, values in zip(table.rows, table.values, strict=True)
    ]
    return f"{title}\n{_aligned([[table.corner, *table.columns], *rows])}"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first cell of each row goes left, and the others right. The first row is the longest."""
    widths = [max(display.cells(row[j]) for row in rows if j < len(row)) for j in range(len(rows[0]))]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - display.cells(cell)) for cell, width in zip(row, widths, strict=False)]
        return "  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip()

    return "\n".join(map(line, rows))


def _listing(
    title: str, names: Sequence[str], remark: Callable[[str], str] = lambda name: "", count: int = 0
) -> str:
    """`count` is of all the names, if only the first are given."""
    rest = f" and {count - NAMES:,} more" if (count := count or len(names)) > NAMES else ""
    return _wrapped(f"{title}: {', '.join(_name(name) + remark(name) for name in names[:NAMES])}{rest}")


def _name(name: str) -> str:
    return display.shortened(name, NAME_CELLS) or ROW_LABEL


def _note(note: str) -> str:
    return _wrapped(f"Note: {note}")


def _wrapped(line: str) -> str:
    return textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)


def _paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))
