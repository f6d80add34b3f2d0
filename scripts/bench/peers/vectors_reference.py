"""The shares of variance of a column of lists, all in float64. Usage: DATA"""

import sys

import numpy as np
from reading import vectors

values = np.linalg.eigvalsh(np.cov(vectors(sys.argv[1]), rowvar=False, dtype=np.float64))
print((values[::-1] / values.sum()).tolist())
