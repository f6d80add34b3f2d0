"""The parts of kernel PCA. `methods.kernel` puts them together."""
