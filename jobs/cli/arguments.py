"""Option groups as command-line options. Only those that the user gave become keywords."""

from __future__ import annotations

import argparse
import re
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NoReturn

from pca_core.base.errors import InputError
from pca_core.base.options import Group, Replacing, flag


class _Help(argparse.RawDescriptionHelpFormatter):
    """A usage line of what is required, and each switch on one line."""

    def add_usage(self, usage: Any, actions: Any, groups: Any, prefix: Any = None) -> None:
        required = [action for action in actions if action.required or not action.option_strings]
        super().add_usage(usage, [*required, argparse.Action([], "[options]")], [], prefix)

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        prose, mark, examples = text.partition("\n\nexamples:")
        return textwrap.fill(" ".join(prose.split()), width) + mark + examples

    def _format_action_invocation(self, action: argparse.Action) -> str:
        if isinstance(action, argparse.BooleanOptionalAction):
            return action.option_strings[0].replace("--", "--[no-]")
        return super()._format_action_invocation(action)


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None) -> None:
        super().__init__(prog, description=description, allow_abbrev=False, formatter_class=_Help)
        self._first: list[str] = []
        self._keywords: list[str] = []
        self._negative_number_matcher = re.compile(r"-\.?\d")  # so that `--na-values -1,-9` is a value
        self.add_argument("-v", "--verbose", action="store_true", help="show the cluster's own messages")
        self.add_argument("-q", "--quiet", action="store_true", help="show only warnings on stderr")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    def introduce(self, examples: str, common: Sequence[str]) -> None:
        """Open the help with examples, and with the options of these names, which are yet to be added."""
        self.description = f"{self.description}\n\nexamples:\n{examples}"
        self._first, self._common = list(common), self.add_argument_group("Common options")

    def add_inputs(self, count: str = "+") -> None:
        self.add_argument(
            "inputs", nargs=count, metavar="INPUT", help="file, folder, glob, hdfs:// or s3:// URI"
        )

    def add_model(self) -> None:
        self.add_argument("model", metavar="MODEL", help="a model file")

    def add_output(self, metavar: str, help: str) -> None:
        self.add_argument("-o", "--output", required=True, metavar=metavar, help=help)
        self.add_options(Replacing)

    def add_options(self, *groups: type[Group], only: Sequence[str] = ()) -> None:
        for group in groups:
            section = self.add_argument_group(group.__doc__)
            for spec in fields(group):
                details = dict(spec.metadata["argparse"])
                if (
                    details.pop("python_only", False)
                    or (only and spec.name not in only)
                    or spec.name in self._keywords
                ):
                    continue
                if details.get("type") is bool:
                    del details["type"]
                    details["action"] = argparse.BooleanOptionalAction
                elif spec.default == ():
                    details |= {"action": "extend", "type": lambda text: text.split(",")}
                flags = [*details.pop("flags", ()), flag(spec.name)]
                (self._common if spec.name in self._first else section).add_argument(
                    *flags, default=argparse.SUPPRESS, **details
                )
                self._keywords.append(spec.name)

    def parse(self, argv: Sequence[str]) -> argparse.Namespace:
        """The arguments, with `keywords` for the Python verb. Only an option of mrjob's imports it."""
        launches = "runner" in self._keywords
        arguments, unknown = self.parse_known_intermixed_args(argv)
        keywords: dict[str, Any] = (
            {"progress": sys.stderr.isatty() and not arguments.quiet} if launches else {}
        )
        if unknown and launches:
            from jobs.runners.mrjob.session import add_runner_arguments

            names = add_runner_arguments(self)
            arguments, unknown = self.parse_known_intermixed_args(argv)
            keywords["runner_options"] = {
                n: v for n in names if (v := getattr(arguments, n, None)) is not None
            }
        if unknown:
            self.error(f"unknown argument {unknown[0]}")
        given = vars(arguments)
        arguments.keywords = keywords | {name: given[name] for name in self._keywords if name in given}
        return arguments
