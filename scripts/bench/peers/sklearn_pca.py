"""scikit-learn's fastest recipe. Usage: DATA [FILE to save the pipeline in]"""

import sys

import joblib
from reading import matrix
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pipeline = make_pipeline(StandardScaler(copy=False), PCA(0.85, svd_solver="covariance_eigh", copy=False))
pipeline.fit(matrix(sys.argv[1]))
if len(sys.argv) > 2:
    joblib.dump(pipeline, sys.argv[2])
print(pipeline[-1].explained_variance_ratio_.tolist())
