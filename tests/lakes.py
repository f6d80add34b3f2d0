"""Delta Lake and Iceberg tables, written and read by their own libraries, behind the same verbs."""

import os
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
from numpy.testing import assert_allclose
from pyarrow import fs
from pyiceberg.io.pyarrow import PyArrowFileIO

from tests.reference import correlated

FIRST_DAY = date(2027, 1, 1)


def day(number):
    return FIRST_DAY + timedelta(number)


def rows_of(number, n=40, seed=None, columns="abc"):
    """One day's rows: a long id, a time, some numbers and the date."""
    X, start = (
        correlated(n, len(columns), number if seed is None else seed),
        datetime(2027, 1, 1, tzinfo=timezone.utc),
    )
    times = [start + timedelta(number, i, 123_456) for i in range(n)]
    return pa.table(
        {"user_id": 2**60 + 1000 * number + np.arange(n), "ts": pa.array(times, pa.timestamp("us", "UTC"))}
        | dict(zip(columns, X.T, strict=True))
        | {"dt": [day(number)] * n}
    )


def assert_has_eigenvalues_of(model, rows, columns=None):
    """Of an Arrow table's correlations, pair by pair if it has gaps."""
    columns = list(columns or (name for name in rows.schema.names if pa.types.is_floating(rows[name].type)))
    assert (sorted(model.columns), model.n_samples) == (sorted(columns), len(rows))
    expected = np.linalg.eigvalsh(rows.select(columns).to_pandas().corr())[::-1].clip(0)
    assert_allclose(model.eigenvalues, expected, atol=1e-10, rtol=0)


class Delta:
    def __init__(self, uri, scratch=None, **configuration):
        self.uri, self._configuration = str(uri), configuration or None
        self._options = {"AWS_ALLOW_HTTP": "true"} if self.uri.startswith("s3:") else None

    @property
    def table(self):
        from deltalake import DeltaTable

        return DeltaTable(self.uri, storage_options=self._options)

    @property
    def snapshot(self):
        return str(self.table.version())

    def read(self):
        return self.table.to_pyarrow_table()

    def append(self, rows, mode="append", **how):
        from deltalake import write_deltalake

        how |= {"schema_mode": "merge", "partition_by": "dt", "storage_options": self._options}
        write_deltalake(self.uri, rows, mode=mode, configuration=self._configuration, **how)
        self._configuration = None

    def overwrite(self, rows):
        self.append(rows, "overwrite", predicate=f"dt = '{rows['dt'][0]}'")

    def delete(self, condition):
        self.table.delete(condition)

    def compact(self):
        self.table.optimize.compact()


class OnHdfs(PyArrowFileIO):
    def _initialize_fs(self, scheme, netloc=None):
        from hdfs_native.fsspec import HdfsFileSystem

        return fs.PyFileSystem(fs.FSSpecHandler(HdfsFileSystem("127.0.0.1", 8020)))


class Iceberg:
    def __init__(self, uri, scratch):
        """`scratch` is a local folder for the catalog."""
        from pyiceberg.catalog import load_catalog

        self.uri, self.catalog_uri = str(uri), f"sqlite:///{scratch}/catalog.db"
        s3 = {
            "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
            "s3.region": "us-east-1",
            "s3.resolve-region": "false",
            "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
            "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
        }
        if self.uri.startswith("hdfs:"):  # Arrow's own client would need libhdfs
            s3 = {"py-io-impl": f"{__name__}.OnHdfs"}
        self.catalog = load_catalog("ours", type="sql", uri=self.catalog_uri, **s3)
        self.catalog.create_namespace_if_not_exists("db")

    @property
    def table(self):
        return self.catalog.load_table("db.t")

    @property
    def snapshot(self):
        return str(self.table.current_snapshot().snapshot_id)

    def read(self):
        return self.table.scan().to_arrow()

    def append(self, rows):
        if not self.catalog.table_exists("db.t"):
            with self.catalog.create_table("db.t", rows.schema, self.uri).update_spec() as spec:
                spec.add_identity("dt")
        if set(rows.schema.names) - set(self.table.schema().column_names):
            with self.table.update_schema() as schema:
                schema.union_by_name(rows.schema)
        self.table.append(rows)

    def overwrite(self, rows):
        self.table.overwrite(rows, f"dt = '{rows['dt'][0]}'")

    def delete(self, condition):
        self.table.delete(condition)

    def compact(self):
        """pyiceberg compacts by writing what it reads."""
        self.table.overwrite(self.read())
