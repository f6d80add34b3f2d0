"""The commands that are timed: mrpca's and its peers'."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from scripts.bench import answers
from scripts.bench.data import Data
from scripts.bench.figures import Target

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "build/bench"
WEKA_JAR = Path("/usr/share/java/weka.jar")  # from Debian's `weka` package
ON_CLUSTER = "{root}/scripts/cluster/cluster.sh run"


@dataclass(frozen=True)
class Program:
    """A command line, in which {data} is the input and {root} the checkout.

    Each run has an empty folder of its own, inside the folder where its case's setup ran.
    """

    name: str
    command: str
    answer: answers.Answer | None = None
    tolerance: float = 1e-7  # a larger error fails the benchmark
    available: Callable[[], bool] = lambda: True
    data: Data | None = None  # if not its case's
    before: tuple[str, ...] = ()  # untimed commands for each run
    limit: float = 900  # seconds
    targets: tuple[Target, ...] = ()

    def but(self, **changes: Any) -> Program:
        return replace(self, **changes)

    def on(self, data: Data) -> Program:
        return self.but(data=data)

    def where(self, *targets: Target) -> Program:
        return self.but(targets=targets)


def mrpca(arguments: str, name: str = "", **fields: Any) -> Program:
    return Program(name or f"mrpca {arguments.split()[0]}", f"mrpca {arguments}", **fields)


def fit(options: str = "", name: str = "", **fields: Any) -> Program:
    return mrpca(f"fit {{data}} -o model.npz {options}", name, **{"answer": answers.model(), **fields})


def python(name: str, code: str, **fields: Any) -> Program:
    """Statements that find the input's path in `data`."""
    return Program(name, f'python -c "import sys; data = sys.argv[1]; {code}" {{data}}', **fields)


def peer(name: str, script: str, arguments: str = "{data}", needs: str = "sklearn", **fields: Any) -> Program:
    """A script in peers/, which is skipped without the module that it `needs`."""
    command = f"python {{root}}/scripts/bench/peers/{script}.py {arguments}"
    return Program(
        name, command, available=lambda: bool(find_spec(needs)), **{"answer": answers.printed, **fields}
    )


def on_cluster(program: Program) -> Program:
    return program.but(command=f"{ON_CLUSTER} {program.command}", available=_cluster_is_running)


def _cluster_is_running() -> bool:
    return not subprocess.run([ROOT / "scripts/cluster/cluster.sh", "status"], capture_output=True).returncode


FIT = fit()
SKLEARN = peer("scikit-learn", "sklearn_pca")
NUMPY = peer("Polars + NumPy", "numpy_pca", needs="polars")
INCREMENTAL = peer("IncrementalPCA", "incremental_pca")
DASK = peer("dask-ml", "dask_pca", needs="dask_ml", tolerance=1e-5)  # its solver is randomized
SPARK = peer("Spark ML", "spark_pca", needs="pyspark")
FLOOR = peer("parsing alone", "parse_only", needs="pyarrow", answer=None)
WEKA = Program(
    "WEKA",
    f"java -Xmx8g -cp {WEKA_JAR} weka.attributeSelection.PrincipalComponents -i {{data}} -R 0.85"
    " -s weka.attributeSelection.Ranker",
    answers.weka,
    tolerance=1e-3,  # it prints five decimals
    available=WEKA_JAR.exists,
    limit=75,
)
