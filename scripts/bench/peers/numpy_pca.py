"""The shortest script that does the job. Usage: DATA"""

import sys

import numpy as np
from reading import matrix

values, vectors = np.linalg.eigh(np.corrcoef(matrix(sys.argv[1]), rowvar=False))
print((values[::-1] / values.sum()).tolist())
