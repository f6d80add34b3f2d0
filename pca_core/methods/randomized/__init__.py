"""PCA from sketches."""
