"""Each engine scores an Arrow table with nothing but an export. A row without scores is NaN."""

import json

import duckdb
import numpy as np
import onnx
import onnxruntime
import pytest
from psycopg import sql

from pca_core.export import exported
from tests import postgres

POSTGRES_TYPES = {
    "double": "float8",
    "float": "real",
    "int64": "bigint",
    "bool": "boolean",
    "timestamp[us]": "timestamp",
    "date32[day]": "date",
}


def matrix(table, columns):
    return np.array([table[name].cast("float64").to_numpy() for name in columns]).reshape(-1, len(table)).T


def texts(table, column):
    return ["" if x is None else str(x) for x in table[column].to_pylist()]


def in_numpy(model, table, **options):
    recipe = json.loads(exported(model, to="json", **options))
    numeric = recipe["columns"][: len(recipe["columns"]) - len(recipe["levels"])]
    X = matrix(table, numeric)
    gaps = np.isnan(X) | np.isin(X, recipe["gap_codes"])
    for log in ("log", "log1p"):
        chosen = np.isin(numeric, recipe[log])
        X[:, chosen] = getattr(np, log)(np.where(gaps, 1, X)[:, chosen])
    X = np.where(gaps, np.nan if recipe["fill"] is None else recipe["fill"], X)
    for level in recipe["levels"]:
        cells = [text.strip() for text in texts(table, level["column"])]
        indicator = np.where(
            np.isin(cells, recipe["gap_spellings"]), np.nan, np.isin(cells, level["spellings"])
        )
        X = np.column_stack([X, indicator])
    return (X - recipe["mean"]) @ np.array(recipe["matrix"])


def in_onnx(model, table, **options):
    onnx.checker.check_model(graph := exported(model, to="onnx", **options), full_check=True)
    session = onnxruntime.InferenceSession(graph)
    names = {key: json.loads(x) for key, x in session.get_modelmeta().custom_metadata_map.items()}
    labels = np.array([texts(table, column) for column in names["labels"]], object).T
    inputs = {"X": matrix(table, names["columns"]), "labels": labels}
    return session.run(["scores"], {key: x for key, x in inputs.items() if x.size})[0]


def by_query(dialect, run):
    def scores(model, table, **options):
        query = exported(model, to="sql", dialect=dialect, keep="row", **options)
        rows = sorted(map(tuple, run(query, table.append_column("row", [range(len(table))]))))
        assert [row[0] for row in rows] == list(range(len(table)))
        assert not any(x != x for row in rows for x in row), "NaN in place of null"
        return np.array(rows, float)[:, 1:]

    return scores


@pytest.fixture(scope="session")
def database():
    with postgres.connection() as db:
        yield db


@pytest.fixture
def engine(request):
    def in_duckdb(query, table):
        with duckdb.connect() as db:
            return db.register("data", table).execute(query).fetchall()

    def in_spark(query, table):
        spark = request.getfixturevalue("spark")
        spark.createDataFrame(table).createOrReplaceTempView("data")
        return spark.sql(query).collect()

    def in_postgres(query, table):
        db = request.getfixturevalue("database")
        types = [
            POSTGRES_TYPES.get(str(x), "float8[]" if x.num_fields else "text") for x in table.schema.types
        ]
        columns = [
            sql.Identifier(n) + sql.SQL(f" {x}") for n, x in zip(table.column_names, types, strict=True)
        ]
        with db.transaction(force_rollback=True):
            db.execute(sql.SQL("CREATE TABLE data ({})").format(sql.SQL(", ").join(columns)))
            with db.cursor().copy("COPY data FROM STDIN") as copy:
                for row in table.to_pylist():
                    copy.write_row(list(row.values()))
            return db.execute(query, binary=True).fetchall()

    databases = {"duckdb": in_duckdb, "spark": in_spark, "postgres": in_postgres}
    engines = {"numpy": in_numpy, "onnx": in_onnx} | {
        name: by_query(name, x) for name, x in databases.items()
    }
    return engines[request.param]
