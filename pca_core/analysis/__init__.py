"""What a fitted model says: loadings, adequacy, selection, drift, and tables of them."""
