"""Write the input again, with each gap at the value that its row's other cells predict, in flat memory."""

from __future__ import annotations

from argparse import Namespace

import jobs
from jobs.cli import transform
from jobs.cli.arguments import Parser


def configure(parser: Parser) -> None:
    parser.add_model()
    parser.add_inputs()
    parser.add_output("OUT", transform.OUT)
    transform.add_file_options(parser)


def run(arguments: Namespace) -> None:
    transform.write(jobs.impute, arguments)
