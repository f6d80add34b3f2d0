"""Read with Polars, apply a saved faiss matrix, and write lists with Polars. Usage: MATRIX DATA OUT"""

import sys

import faiss
import polars as pl
from reading import vectors

matrix, data, out = sys.argv[1:]
pl.DataFrame({"scores": faiss.read_VectorTransform(matrix).apply(vectors(data))}).write_parquet(out)
