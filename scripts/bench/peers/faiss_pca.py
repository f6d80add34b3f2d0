"""faiss's PCAMatrix on a column of float32 lists. Usage: DATA K [FILE to save the matrix in]"""

import sys

import faiss
from reading import vectors

X, k = vectors(sys.argv[1]), int(sys.argv[2])
matrix = faiss.PCAMatrix(X.shape[1], k)
matrix.train(X)
if len(sys.argv) > 3:
    faiss.write_VectorTransform(matrix, sys.argv[3])
values = faiss.vector_to_array(matrix.eigenvalues)
print((values[:k] / values.sum()).tolist())
