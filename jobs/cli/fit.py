"""Run the job, save the model, and print its variance table. Memory grows with p squared, not with rows."""

from __future__ import annotations

from argparse import Namespace

import jobs
from jobs.cli import text
from jobs.cli.arguments import Parser
from jobs.driver import output
from jobs.runners.launch import Launch
from pca_core.base.options import Options, Reading


def configure(parser: Parser) -> None:
    parser.add_inputs()
    parser.add_output("MODEL", "the model file to write")
    parser.add_options(*Options.GROUPS, Reading, Launch)


def run(arguments: Namespace) -> None:
    output.require_place_for_model(arguments.output)
    model = jobs.fit(arguments.inputs, **arguments.keywords)
    model.save(arguments.output)
    print(text.overview(model))
