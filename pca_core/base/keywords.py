"""Options as Python sees them. A verb's signature comes from its groups, and its errors name keywords.

Messages are written for the command line, and reworded here: `--mode regular` becomes `mode='regular'`.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Container
from contextvars import ContextVar
from dataclasses import Field, fields
from functools import wraps
from inspect import Parameter, cleandoc, signature
from typing import Any, TypeVar, cast

from pca_core.base.errors import InputError, JobError
from pca_core.base.options import Group

F = TypeVar("F", bound=Callable[..., Any])

FLAGS = ContextVar("flags", default=False)  # the command line sets this, and messages then stay as written

_QUOTED = r"""(?:'(?:[^'\\]|\\.|'"'"')*'|"(?:[^"\\]|\\.)*")"""
_TOKEN = rf"""{_QUOTED}|[.,](?=[ ,;)]|$)|[^\s'";()]*[^\s'";().,:]"""
# What is in quotes is a user's text or a whole command, and stays.
_MENTION = re.compile(rf"(?<!\w){_QUOTED}|`[^`]*`|pip install .*|(?<![\w/=-])--(no-)?([a-z][a-z\d-]*)")
_VALUE = re.compile(rf"([= ])({_TOKEN})")
_PROSE = frozenset(["and", "for", "if", "or", "the", "to", "with"])


def verb(*groups: type[Group], without: tuple[str, ...] = (), **types: str) -> Callable[[F], F]:
    """For a public function, whose `**options` are these groups' fields. `types` overrides some fields'."""
    specs = {spec.name: spec for group in groups for spec in fields(group) if spec.name not in without}

    def decorate(function: F) -> F:
        own = signature(function)

        @wraps(function)
        def reworded(*arguments: Any, **keywords: Any) -> Any:
            try:
                return function(*arguments, **keywords)
            except (InputError, JobError) as error:
                error.args = (spelled(str(error), own.parameters),)
                raise

        if specs:
            added = (
                Parameter(
                    name, Parameter.KEYWORD_ONLY, default=x.default, annotation=types.get(name, _type(x))
                )
                for name, x in specs.items()
            )
            parameters = [*(x for x in own.parameters.values() if x.kind != x.VAR_KEYWORD), *added]
            helps = "".join(f"\n    {name}: {x.metadata['argparse']['help']}" for name, x in specs.items())
            reworded.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
            reworded.__doc__ = f"{cleandoc(function.__doc__ or '')}\n\nKeywords:{helps.replace('--', '')}"
        return cast(F, reworded)

    return decorate


def _type(spec: Field[Any]) -> str:
    if choices := spec.metadata["argparse"].get("choices"):
        return f"Literal[{', '.join(map(repr, choices))}]" + " | None" * (spec.default is None)
    return "str | Iterable[str | float] | None" if spec.default == () else str(spec.type)


def spelled(message: str, parameters: Container[str] = ()) -> str:
    """A message for whoever is listening. A flag may stand for a keyword, or for one of `parameters`."""
    if FLAGS.get() or "--" not in message:
        return message
    specs = {spec.name: spec for group in Group.__subclasses__() for spec in fields(group)}
    parts, done = [], 0
    while found := _MENTION.search(message, done):
        parts.append(message[done : found.start()])
        spec = specs.get((found[2] or "").replace("-", "_"))
        text, done = _keyword(spec, found) if spec else (found[0], found.end())
        text = found[2] if not spec and found[2] in parameters else text
        parts.append(text + "," * ("=" in text and message.startswith(" --", done)))
    return "".join(parts) + message[done:]


def _keyword(spec: Field[Any], flag: re.Match[str]) -> tuple[str, int]:
    """A flag as a keyword, with its value if one follows; and where that ends in the message."""
    details, after = spec.metadata["argparse"], _VALUE.match(flag.string, flag.end())
    if details.get("type") is bool:
        is_subject = after and after[2] in ("takes", "must")
        return spec.name if is_subject else f"{spec.name}={not flag[1]}", flag.end()
    if not after:
        return spec.name, flag.end()
    word, words = after[2], (*map(str, details.get("choices", ())), "parallel", "space", "tab")
    advised = flag.string.endswith("pass ", 0, flag.start()) and word not in _PROSE
    if word.isalpha() and not (after[1] == "=" or word in words or advised):
        return spec.name, flag.end()
    word = shlex.split(word)[0] if word[0] in "'\"" else word
    is_number = details.get("type") and re.fullmatch(r"-?[\d.]+(e[+-]?\d+)?|[A-Z]", word)
    return f"{spec.name}={word if is_number else repr(word)}", after.end()
