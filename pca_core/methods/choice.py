"""Which method some options ask for, or which suits the table."""

from __future__ import annotations

from types import ModuleType

from pca_core.base.errors import InputError
from pca_core.methods import regular
from pca_core.methods.base import Options, Source
from pca_core.methods.kernel import fitting as kernel
from pca_core.methods.randomized import fitting as randomized

AUTO_COLUMNS = 5_000  # --mode auto is regular up to here, on every machine

METHODS = {"regular": regular, "randomized": randomized, "kernel": kernel}


def require_additive(p: int, options: Options) -> None:
    """Refuse options under which the summaries of separate parts would not add up to the fit of all."""
    if options.intake.by:
        raise InputError("--by cannot be updated; use `mrpca fit`, or a STATE with --where for each group")
    if options.intake.missing == "em":
        raise InputError(
            "--missing em reads every row in each round, so it cannot be updated; use `mrpca fit`"
        )
    if (method := _asked(options)) is regular or (method is None and p <= AUTO_COLUMNS):
        return
    exact = "only regular mode can be updated exactly"
    if method is None:
        raise InputError(
            f"--mode auto is randomized on {p:,} columns, or holds its few rows, and {exact}; "
            "give --mode regular, or fewer --columns"
        )
    given = {"kernel": options.kernel.kernel, "sketch": options.method.sketch, "mode": options.method.mode}
    name = next(filter(given.get, given))
    raise InputError(f"--{name} {given[name]}: {exact}; use `mrpca fit`")


def choose(source: Source, options: Options) -> tuple[ModuleType, int]:
    """The method, and up to how many rows regular mode is to solve their Gram matrix instead."""
    if source.recipe.is_crossed:
        _require_regular(options)
        return regular, 0
    if method := _asked(options):
        return method, 0
    p = len(source.recipe.features)
    if p <= AUTO_COLUMNS:
        return regular, 0 if options.intake.missing in regular.FULL_RULES else p // 2
    few = regular.few_rows(p, options)
    return (regular, few) if is_free(options) and few and source.has_at_most(few) else (randomized, 0)


def _require_regular(options: Options) -> None:
    ours = next(x for x in options.intake.given() if x in ("--categorical", "--supplementary", "--by"))
    stray = options.kernel.given() + ["--mode randomized"] * (options.method.mode == "randomized")
    if stray := stray + ["--missing em"] * (options.intake.missing == "em") + _sketching(options):
        raise InputError(f"{stray[0]} does not go with {ours}, which takes one exact pass; leave one out")


def _asked(options: Options) -> ModuleType | None:
    method = options.method
    if options.kernel.kernel is not None:
        return kernel
    if stray := options.kernel.given():
        raise InputError(f"{stray[0]} needs --kernel")
    if method.mode == "regular" and (sketching := _sketching(options)):
        raise InputError(f"{sketching[0]} is for --mode randomized, not regular")
    return randomized if method.sketch else METHODS.get(method.mode)


def _sketching(options: Options) -> list[str]:
    others = ("--mode", "--seed", *["--passes"] * (options.intake.missing == "em"))
    return [flag for flag in options.method.given() if flag not in others]


def is_free(options: Options) -> bool:
    """Whether the user has left the method wholly to us."""
    return options.method.mode == "auto" and not _sketching(options)
