"""Make STATE/current.npz what `mrpca fit INPUT...` would give now, reading only what changed. It is silent
unless stderr is a terminal. Memory grows with p squared. Exit codes: 1 failed, 2 bad call or input,
3 held by --max-drift, 4 another run is at work, or committed first.
"""

from __future__ import annotations

import logging
import sys
from argparse import Namespace

import pca_core
from jobs.cli import facts, text
from jobs.cli.arguments import Parser
from jobs.runners.launch import Launch
from jobs.update import Busy, Run, restore, update
from jobs.update.settings import Retention, Tonight
from jobs.update.verbs import folder_at
from pca_core.base.errors import InputError
from pca_core.methods.base import Options
from pca_core.tables.reading import Reading

log = logging.getLogger("mrpca")

HELD, BUSY = 3, 4


def configure(parser: Parser) -> None:
    parser.add_argument(
        "state", metavar="STATE", help="a folder for models and summaries, here or on HDFS or S3"
    )
    parser.add_inputs("*")
    parser.add_argument("--restore", type=int, metavar="N", help="make model N current; takes no INPUT")
    parser.add_options(Retention, Tonight, *Options.GROUPS, Reading, Launch)
    facts.add_option(parser)


def run(arguments: Namespace) -> int:
    watched = arguments.verbose or (sys.stderr.isatty() and not arguments.quiet)
    if not watched:
        log.setLevel(logging.WARNING)
    try:
        done = _act(arguments)
    except Busy as error:
        log.error("mrpca: %s", error)
        return BUSY
    folder = folder_at(arguments.state)
    if arguments.json:
        print(done.json)
    if done.drift and done.outcome == "held":
        log.error(
            "mrpca: the model turned by %.3g degrees, more than --max-drift; the current model stays. "
            "The new one is %s/held.npz, and a run without --max-drift accepts it",
            done.drift.degrees,
            folder,
        )
        return HELD
    if watched and not arguments.json:
        print(_account(done), text.overview(pca_core.load(folder.current)), sep="\n\n")
    return 0


def _act(arguments: Namespace) -> Run:
    if arguments.restore is None:
        return update(arguments.state, arguments.inputs, **arguments.keywords)
    if arguments.inputs or arguments.keywords.keys() - {"progress"}:
        raise InputError("--restore takes only STATE: no INPUT, and no other option")
    return restore(arguments.state, arguments.restore)


def _account(done: Run) -> str:
    lists = {"read": done.read, "vanished": done.vanished, "pruned": done.pruned, "waiting": done.waiting}
    facts = [f"{len(names):,} {what}" for what, names in lists.items() if names]
    facts += [f"turned by {done.drift.degrees:.3g} degrees"] if done.drift else []
    return ", ".join([f"Model {done.model}: {done.outcome}", *facts])
