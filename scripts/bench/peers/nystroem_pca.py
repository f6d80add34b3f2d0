"""scikit-learn's approximate kernel PCA. Usage: DATA GAMMA COMPONENTS LANDMARKS"""

import sys

from reading import standardized
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem

path, gamma, k, m = sys.argv[1:]
features = Nystroem(gamma=float(gamma), n_components=int(m), random_state=0).fit_transform(standardized(path))
print(PCA(int(k), svd_solver="covariance_eigh", copy=False).fit(features).explained_variance_.tolist())
