"""A scikit-learn PCA for each group that Polars cuts out. Prints the shares of group 0. Usage: DATA"""

import sys

import polars as pl
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

frame = (pl.read_csv if sys.argv[1].endswith(".csv") else pl.read_parquet)(sys.argv[1])
models = {
    key: PCA(0.85, svd_solver="covariance_eigh").fit(StandardScaler().fit_transform(rows.to_numpy()))
    for (key,), rows in frame.partition_by("shop", as_dict=True, include_key=False).items()
}
print(models["shop 0"].explained_variance_ratio_.tolist())
