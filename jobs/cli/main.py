"""`mrpca COMMAND ...`. This is the one place that turns errors into messages and exit codes."""

from __future__ import annotations

import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

# Each is a module of this package, imported only when it is asked for.
COMMANDS = {
    "fit": "run the job, solve, and print the variance table",
    "solve": "the local step alone: add summaries or models, and choose k",
    "show": "print a model",
    "transform": "write the scores of rows",
    "reconstruct": "write rows in their original units, from rows or scores",
    "impute": "write the input again, with its gaps filled",
    "calibrate": "set the outlier limits from some ordinary rows",
    "update": "for cron: keep a model up to date, reading only what changed",
    "report": "write an HTML report of a model",
    "select": "keep K of the original columns",
    "export": "write a model as JSON, SQL or ONNX, to score without mrpca",
    "node-env": "pack the Python that a cluster's nodes run",
}

BAD_INPUT, JOB_FAILED, INTERRUPTED = 2, 1, 130


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # or its idle threads spin through a short job
    command, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    if command in COMMANDS:
        module = import_module(f"jobs.cli.{command.replace('-', '_')}")
        return execute(f"mrpca {command}", module.__doc__, module.configure, module.run, rest)
    if command == "--version":
        from importlib.metadata import version

        print("mrpca", version("mrpca"))
        return 0
    asked = command in ("-h", "--help")
    lines = [f"mrpca: there is no command {command!r}"] if command and not asked else []
    lines += ["usage: mrpca COMMAND [--help] ...", "", "PCA for tables too big for memory.", ""]
    lines += [f"  {name:<12} {purpose}" for name, purpose in COMMANDS.items()]
    print("\n".join(lines), file=sys.stdout if asked else sys.stderr)
    return 0 if asked else BAD_INPUT


def execute(
    prog: str,
    description: str | None,
    configure: Callable[[Any], None],
    run: Callable[[Any], int | None],
    argv: Sequence[str],
) -> int:
    from jobs.cli.arguments import Parser
    from pca_core.base import keywords
    from pca_core.base.errors import InputError, JobError

    keywords.FLAGS.set(True)
    _guard_streams()
    for number in (signal.SIGTERM, signal.SIGHUP):  # clean up as after Ctrl-C, unless run under nohup
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        parser = Parser(prog, description)
        configure(parser)
        arguments = parser.parse(argv)
        _log_to_stderr(arguments.verbose, arguments.quiet)
        code = run(arguments) or 0
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as in `mrpca show MODEL | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, PermissionError) as error:
        return _fail(error, BAD_INPUT)
    except (JobError, OSError) as error:
        return _fail(error, JOB_FAILED)
    except MemoryError as error:
        return _fail(f"out of memory ({error}); try fewer --columns, or --mode randomized", JOB_FAILED)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)


def _guard_streams() -> None:
    """A closed stream is opened on nothing, or the first file that we open would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        if mode == "w":  # a column's name must not crash an ASCII terminal
            getattr(sys, name).reconfigure(errors="backslashreplace")


def _fail(reason: object, code: int) -> int:
    with suppress(OSError):  # the terminal may be gone
        print("mrpca:", " ".join(str(reason).splitlines()), file=sys.stderr)
    return code


def _log_to_stderr(verbose: bool, quiet: bool) -> None:
    """mrjob's debug level stays off whatever is asked: it prints the environment, credentials and all."""
    from pca_core.base import notes

    levels = {
        "mrpca": logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO,
        "mrjob": logging.INFO if verbose else logging.ERROR,
    }
    for name, level in levels.items():
        logger = logging.getLogger(name)
        logger.setLevel(level)
        logger.handlers = [logging.StreamHandler(sys.stderr)]

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        logging.getLogger("mrpca").warning("%s", message)

    warnings.showwarning = show  # type: ignore[assignment]
    warnings.simplefilter("always", notes.Note)
    warnings.simplefilter("ignore", notes.ModelNote)  # they are printed with the model
