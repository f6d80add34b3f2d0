"""A formula as an ONNX graph in float64. A row without scores gets NaN."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from pca_core.base.arrays import Vector
from pca_core.base.errors import InputError
from pca_core.base.names import Names
from pca_core.export.formula import MARK, Formula
from pca_core.export.spellings import SPACES, Label
from pca_core.features.checks import LARGEST

OPSET, IR_VERSION = 20, 9
MAX_BYTES = 2_000_000_000  # of one protocol buffer
SPACE = "[" + "".join(rf"\x{{{code:x}}}" for code in SPACES) + "]*"


class Graph:
    """`graph("Sub", x, mean)` adds a node, and names its result. What is no name is a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *arguments: Any, output: str = "", **attributes: Any) -> str:
        inputs = [x if isinstance(x, str) else self._constant(x) for x in arguments]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def encoded(formula: Formula) -> bytes:
    """Its inputs are `X`, with the numeric columns, and `labels`, with the categories as text."""
    fill, mean, matrix = formula.only_map("ONNX")
    if matrix.nbytes > MAX_BYTES:
        raise InputError("this model is past ONNX's limit of 2 GB; keep fewer --components")
    graph = Graph()
    parts = [_numbers(graph, formula, fill)] if formula.numbers else []
    for j, label in enumerate(formula.categories):
        parts.append(_indicators(graph, graph("Gather", "labels", [j], axis=1), label, formula.gap_spellings))
    graph("MatMul", graph("Sub", graph("Concat", *parts, axis=1), mean), matrix, output="scores")
    widths = {
        ("X", TensorProto.DOUBLE): len(formula.numbers),
        ("labels", TensorProto.STRING): len(formula.categories),
    }
    inputs = [
        helper.make_tensor_value_info(*kind, ["rows", width]) for kind, width in widths.items() if width
    ]
    outputs = [helper.make_tensor_value_info("scores", TensorProto.DOUBLE, ["rows", len(formula.scores)])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "pca", inputs, outputs, graph.constants),
        producer_name=MARK,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    columns: dict[str, Any] = {"columns": formula.numbers, "labels": formula.categories}
    helper.set_model_props(
        model, {key: json.dumps([x.column for x in found]) for key, found in columns.items()}
    )
    return model.SerializeToString()


def _numbers(graph: Graph, formula: Formula, fill: Vector | None) -> str:
    floors = np.array([number.floor for number in formula.numbers], float)
    allowed = graph("And", graph("Greater", "X", floors), graph("LessOrEqual", "X", LARGEST))
    features = x = graph("Where", allowed, "X", np.nan)
    for name, log in {"log": _log, "log1p": _log1p}.items():
        if any(chosen := [number.log == name for number in formula.numbers]):
            features = graph("Where", chosen, log(graph, x), features)
    gaps = graph("IsNaN", "X")
    for code in formula.gap_codes:
        gaps = graph("Or", gaps, graph("Equal", "X", code))
    return graph("Where", gaps, np.nan if fill is None else fill, features)


def _indicators(graph: Graph, column: str, label: Label, gap_spellings: Names) -> str:
    """By regular expressions, as ONNX cannot strip a text."""

    def spelled(texts: Names) -> str:
        return graph("RegexFullMatch", column, pattern=f"{SPACE}(?:{'|'.join(map(re.escape, texts))}){SPACE}")

    found = graph("Concat", *(spelled(label.spellings(level)) for level in label.levels), axis=1)
    ones = graph("Cast", found, to=TensorProto.DOUBLE)
    return graph("Where", spelled(gap_spellings), np.nan, ones) if gap_spellings else ones


def _log(graph: Graph, x: str) -> str:
    return graph("Log", x)


def _log1p(graph: Graph, x: str) -> str:
    """ln(u) - (u - 1 - x) / u for u = 1 + x, which puts back what the sum rounded away."""
    u = graph("Add", x, 1.0)
    return graph("Sub", graph("Log", u), graph("Div", graph("Sub", graph("Sub", u, 1.0), x), u))
