"""Write the input again, with each gap at the value that its row's other cells predict, in flat memory."""

from __future__ import annotations

from argparse import Namespace

import jobs
from jobs.cli import transform
from jobs.cli.arguments import Parser
from jobs.driver.scoring import Gaps
from jobs.runners.launch import Launch
from pca_core.tables.reading import Reading


def configure(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_output("OUT", transform.OUT)
    parser.add_options(Gaps, Reading, Launch)


def run(arguments: Namespace) -> None:
    rows = jobs.impute(arguments.model, arguments.inputs, arguments.output, **arguments.keywords)
    transform.wrote(rows, arguments)
