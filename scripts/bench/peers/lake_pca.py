"""scikit-learn's fastest recipe, on ORC read by Arrow or on JSON Lines read by Polars. Usage: DATA"""

import sys

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

if (path := sys.argv[1]).endswith(".orc"):
    from pyarrow import orc

    X = np.array([column.to_numpy() for column in orc.read_table(path).columns]).T
else:
    import polars as pl

    X = pl.read_ndjson(path).to_numpy(writable=True)
X = StandardScaler(copy=False).fit_transform(X)
print(PCA(0.85, svd_solver="covariance_eigh", copy=False).fit(X).explained_variance_ratio_.tolist())
