"""A formula as an ONNX graph in float64. A row without scores gets NaN."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from pca_core.base.errors import InputError
from pca_core.export.formula import MARK, Formula
from pca_core.features.checks import LARGEST

OPSET, IR_VERSION = 20, 9
MAX_BYTES = 2_000_000_000  # of one protocol buffer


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
    if formula.matrix.nbytes > MAX_BYTES:
        raise InputError("this model is past ONNX's limit of 2 GB; keep fewer --components")
    graph = Graph()
    graph("MatMul", graph("Sub", _numbers(graph, formula), formula.mean), formula.matrix, output="scores")
    inputs = [helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", len(formula.numbers)])]
    outputs = [helper.make_tensor_value_info("scores", TensorProto.DOUBLE, ["rows", len(formula.scores)])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "pca", inputs, outputs, graph.constants),
        producer_name=MARK,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    helper.set_model_props(model, {"columns": json.dumps(formula.columns)})
    return model.SerializeToString()


def _numbers(graph: Graph, formula: Formula) -> str:
    floors = np.array([number.floor for number in formula.numbers], float)
    allowed = graph("And", graph("Greater", "X", floors), graph("LessOrEqual", "X", LARGEST))
    features = x = graph("Where", allowed, "X", np.nan)
    for name, log in {"log": _log, "log1p": _log1p}.items():
        if any(chosen := [number.log == name for number in formula.numbers]):
            features = graph("Where", chosen, log(graph, x), features)
    gaps = graph("IsNaN", "X")
    for code in formula.gap_codes:
        gaps = graph("Or", gaps, graph("Equal", "X", code))
    return graph("Where", gaps, np.nan if formula.fill is None else formula.fill, features)


def _log(graph: Graph, x: str) -> str:
    return graph("Log", x)


def _log1p(graph: Graph, x: str) -> str:
    """ln(u) - (u - 1 - x) / u for u = 1 + x, which puts back what the sum rounded away."""
    u = graph("Add", x, 1.0)
    return graph("Sub", graph("Log", u), graph("Div", graph("Sub", graph("Sub", u, 1.0), x), u))
