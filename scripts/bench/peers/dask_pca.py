"""dask-ml on the threaded scheduler, with the table parsed once and kept in memory. Usage: DATA"""

import sys

import dask.dataframe as dd
from dask_ml.decomposition import PCA
from dask_ml.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

threadpool_limits(1)  # dask's own threads fill the cores
path = sys.argv[1]
frame = dd.read_parquet(path) if path.endswith(".parquet") else dd.read_csv(path, dtype="float64")
X = StandardScaler().fit_transform(frame.persist().to_dask_array(lengths=True)).persist()
print(PCA(20, random_state=0).fit(X).explained_variance_ratio_.tolist())
