"""Nearly exact kernel eigenvalues, where n x n is out of reach. Usage: DATA GAMMA COMPONENTS LANDMARKS

All rows are projected on the span of many random landmarks, so each eigenvalue is a close lower bound.
"""

import sys

import numpy as np
from reading import standardized
from sklearn.metrics.pairwise import rbf_kernel

path, gamma, k, m = sys.argv[1:]
X = standardized(path)
n = len(X)
Z = np.random.default_rng(1).permutation(X)[: int(m)]

e, U = np.zeros(len(Z)), np.zeros((len(Z), len(Z)))
for start in range(0, n, 10_000):
    K = rbf_kernel(X[start : start + 10_000], Z, gamma=float(gamma))
    e += K.sum(axis=0)
    U += K.T @ K

values, vectors = np.linalg.eigh(rbf_kernel(Z, gamma=float(gamma)))
kept = values > 1e-9 * values[-1]
W = vectors[:, kept] / np.sqrt(values[kept])
print(np.linalg.eigvalsh(W.T @ (U - np.outer(e, e) / n) @ W / (n - 1))[::-1][: int(k)].tolist())
