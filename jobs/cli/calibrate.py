"""Set a model's outlier limits from every row of some ordinary input, in one pass and flat memory."""

from __future__ import annotations

from argparse import Namespace

import jobs
from jobs.cli import facts, text
from jobs.cli.arguments import Parser
from jobs.driver.scoring import Gaps
from jobs.runners.launch import Launch
from pca_core.stored import files
from pca_core.tables.reading import Reading


def configure(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_output("MODEL", "the model file to write, which may be the same")
    parser.add_options(Gaps, Reading, Launch)
    facts.add_option(parser)


def run(arguments: Namespace) -> None:
    uri = files.require_place_for_model(arguments.output, arguments.keywords.pop("overwrite", False))
    with facts.printed(arguments):
        model = jobs.calibrate(arguments.model, arguments.inputs, **arguments.keywords)
        files.write(model, uri)
        print(text.limits(model))
