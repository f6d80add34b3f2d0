"""Run the job, save the model, and print its variance table. Memory grows with p squared, not with rows."""

from __future__ import annotations

from argparse import Namespace

import jobs
from jobs.cli import facts, text
from jobs.cli.arguments import Parser
from jobs.runners.launch import Launch
from pca_core.methods.base import Options
from pca_core.stored import files
from pca_core.tables.reading import Reading

EXAMPLES = """\
  mrpca fit sales.csv -o model.npz
  mrpca fit sales.csv --exclude 'id*' --categorical region --components 5 -o model.npz
  mrpca fit embeddings/ --no-scale --components 128 -o model.npz
  mrpca fit -r hadoop hdfs:///sales --where "dt >= '2027-01-01'" -o model.npz"""
COMMON = "columns", "exclude", "categorical", "by", "where", "variance", "components", "scale", "runner"


def configure(parser: Parser) -> None:
    parser.introduce(EXAMPLES, COMMON)
    parser.add_inputs()
    parser.add_output("MODEL", "the model file to write")
    parser.add_options(*Options.GROUPS, Reading, Launch)
    facts.add_option(parser)


def run(arguments: Namespace) -> None:
    uri = files.require_place_for_model(arguments.output, arguments.keywords.pop("overwrite", False))
    with facts.printed(arguments):
        model = jobs.fit(arguments.inputs, **arguments.keywords)
        files.write(model, uri)
        print(text.overview(model))
