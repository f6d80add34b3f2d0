"""From sqlglot's syntax tree to a `Condition`'s own. What is not named here is refused."""

from __future__ import annotations

import logging
from typing import Any, ClassVar

import sqlglot
from sqlglot import exp

from pca_core.base.errors import InputError
from pca_core.tables.where.condition import Node

_COMPARISONS = {
    exp.EQ: "equal",
    exp.NEQ: "not_equal",
    exp.LT: "less",
    exp.LTE: "less_equal",
    exp.GT: "greater",
    exp.GTE: "greater_equal",
}
_OPPOSITE_PAIRS = {"equal": "not_equal", "less": "greater_equal", "greater": "less_equal", "and": "or"}
_OPPOSITE_PAIRS |= {"null": "not_null", "like": "not_like", "ilike": "not_ilike", "same": "not_same"}
_OPPOSITES = _OPPOSITE_PAIRS | {b: a for a, b in _OPPOSITE_PAIRS.items()}
_ARITHMETIC: dict[type, str] = {
    exp.Add: "add",
    exp.Sub: "subtract",
    exp.Mul: "multiply",
    exp.Div: "divide",
    exp.Mod: "modulo",
}
_FUNCTIONS = {
    exp.Neg: "negate",
    exp.Abs: "abs",
    exp.Lower: "utf8_lower",
    exp.Upper: "utf8_upper",
    exp.Trim: "utf8_trim_whitespace",
    exp.Length: "utf8_length",
    exp.Year: "year",
    exp.Month: "month",
    exp.Day: "day",
    exp.Hour: "hour",
    exp.Date: "date",
}
_CASTS = {"DATE": "date", "DOUBLE": "number", "TEXT": "text", "VARCHAR": "text"}
_CASTS |= dict.fromkeys(("TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMPNTZ", "DATETIME"), "time")


class _Quoting(sqlglot.Dialect):
    """A name may be quoted as in standard SQL, or as in Spark."""

    class Tokenizer(sqlglot.Tokenizer):
        IDENTIFIERS: ClassVar[list[Any]] = ['"', "`"]


def tree(text: str) -> Node:
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        statements = sqlglot.parse(text, dialect=_Quoting)
        if len(statements) != 1 or statements[0] is None:
            raise InputError(f"--where takes one condition, such as \"dt = '2027-01-02'\", not {text[:80]!r}")
        return _truth(statements[0])
    except sqlglot.errors.SqlglotError as error:
        near = "".join(f" near {x['highlight']!r}" for x in getattr(error, "errors", ())[:1])
        raise InputError(f"--where: {text[:80]!r} is not valid SQL{near}") from None
    except RecursionError:
        raise InputError("--where: the condition is nested too deeply") from None


def _truth(node: Any) -> Node:
    """NOT is pushed down to the comparisons, so that statistics can judge each one."""
    node = node.unnest()
    found = _affirmed(node)
    return _negated(found) if node.args.get("negate") else found


def _affirmed(node: Any) -> Node:
    this, other = node.args.get("this"), node.args.get("expression")
    match node:
        case exp.And() | exp.Or():
            return (node.key, *map(_truth, node.flatten()))
        case exp.Not():
            return _negated(_truth(this))
        case exp.Is() if isinstance(other, exp.Null):
            return ("null", _value(this))
        case exp.Is() | exp.NullSafeEQ():
            return ("same", _value(this), _value(other))
        case exp.NullSafeNEQ():
            return ("not_same", _value(this), _value(other))
        case exp.In() if node.expressions:
            return ("or", *(("equal", _value(this), _value(item)) for item in node.expressions))
        case exp.Between() if not node.args.get("symmetric"):
            low, high = _value(node.args["low"]), _value(node.args["high"])
            return ("and", ("greater_equal", _value(this), low), ("less_equal", _value(this), high))
        case exp.Like() | exp.ILike() if other.is_string:
            return (node.key, _value(this), _value(other))
        case exp.Column() | exp.Boolean():
            return ("not_equal", _value(node), ("literal", False))
    if type(node) in _COMPARISONS:
        return (_COMPARISONS[type(node)], _value(this), _value(other))
    raise _unsupported(node)


def _negated(node: Node) -> Node:
    name, *parts = node
    return (_OPPOSITES[name], *(map(_negated, parts) if name in ("and", "or") else parts))


def _value(node: Any) -> Node:
    node = node.unnest()
    match node:
        case exp.Column() if not node.is_star:
            return ("column", ".".join(part.name for part in node.parts))
        case exp.Null():
            return ("literal", None)
        case exp.Boolean():
            return ("literal", node.this)
        case exp.Literal() | exp.Neg() if node.is_string or node.is_number:
            value = node.to_py()
            is_exact = isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**63)
            return ("literal", value if is_exact else float(value))
        case exp.Cast() if type(node) is exp.Cast and node.to.this.name in _CASTS:
            return (_CASTS[node.to.this.name], _value(node.this))
        case exp.Coalesce():
            return ("coalesce", *map(_value, (node.this, *node.expressions)))
    if type(node) in _ARITHMETIC:
        return (_ARITHMETIC[type(node)], _value(node.this), _value(node.expression))
    if type(node) in _FUNCTIONS and [name for name, given in node.args.items() if given] == ["this"]:
        return (_FUNCTIONS[type(node)], _value(node.this))
    raise _unsupported(node)


def _unsupported(node: Any) -> InputError:
    return InputError(
        f"--where cannot use {node.sql()[:60]!r}; it takes comparisons, IN, BETWEEN, LIKE, IS NULL, "
        "AND, OR, NOT, arithmetic and a few functions"
    )
