"""Read, transform with a saved scikit-learn pipeline, and write. Usage: PIPELINE DATA OUT"""

import sys

import joblib
import polars as pl
from reading import as_stored

pipeline, data, out = sys.argv[1:]
T = joblib.load(pipeline).transform(as_stored(data))
scores = pl.DataFrame(T, schema=[f"PC{j + 1}" for j in range(T.shape[1])], orient="row")
(scores.write_csv if out.endswith(".csv") else scores.write_parquet)(out)
