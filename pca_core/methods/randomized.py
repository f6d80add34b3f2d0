"""Randomized PCA."""
