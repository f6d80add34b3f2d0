"""scikit-learn out of core: one pass for the scaler, and one for IncrementalPCA. Usage: DATA"""

import sys

from reading import scan
from sklearn.decomposition import IncrementalPCA
from sklearn.preprocessing import StandardScaler

table = scan(sys.argv[1])
rows = 2_000_000 // len(table.collect_schema())  # far faster than the default of 5 p
scaler, pca = StandardScaler(copy=False), IncrementalPCA(copy=False)
for frame in table.collect_batches(chunk_size=rows):
    scaler.partial_fit(frame.to_numpy())
for frame in table.collect_batches(chunk_size=rows):
    pca.partial_fit(scaler.transform(frame.to_numpy(writable=True)))
print(pca.explained_variance_ratio_.tolist())
