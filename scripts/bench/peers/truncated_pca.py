"""scikit-learn's 20 leading components of a dense or LIBSVM file. Usage: DATA SOLVER [TOLERANCE]"""

import sys

from sklearn.decomposition import PCA

path, solver, tolerance = (*sys.argv[1:], "0")[:3]
if path.endswith(".libsvm"):
    from sklearn.datasets import load_svmlight_file

    X, _ = load_svmlight_file(path)
else:
    from reading import matrix

    X = matrix(path)
pca = PCA(20, svd_solver=solver, tol=float(tolerance), copy=False, random_state=0).fit(X)
print(pca.explained_variance_ratio_.tolist())
