"""scikit-learn's PCA as it comes, which picks its solver by the shape. Usage: DATA K [FILE to save it in]"""

import sys

import joblib
from reading import as_stored
from sklearn.decomposition import PCA

pca = PCA(int(sys.argv[2]), copy=False, random_state=0).fit(as_stored(sys.argv[1]))
if len(sys.argv) > 3:
    joblib.dump(pca, sys.argv[3])
print(pca.explained_variance_ratio_.tolist())
