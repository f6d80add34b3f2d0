"""MODEL and --group, for the commands that read one model."""

from __future__ import annotations

from argparse import Namespace

import pca_core
from jobs.cli.arguments import Parser
from pca_core.methods.groups import Groups


def configure(parser: Parser) -> None:
    parser.add_model()
    parser.add_argument(
        "--group", metavar="KEY", help="of a model fitted with --by: its values, joined by commas"
    )


def chosen(arguments: Namespace) -> pca_core.Model:
    model = pca_core.load(arguments.model)
    return model if arguments.group is None else model.group(arguments.group)


def member(arguments: Namespace) -> dict[str, str]:
    """What a row of the chosen group has in each of the --by columns."""
    if arguments.group is None:
        return {}
    groups = Groups(model := pca_core.load(arguments.model))
    return dict(zip(model.recipe.intake.by, groups.cells(groups.key(arguments.group)), strict=True))
