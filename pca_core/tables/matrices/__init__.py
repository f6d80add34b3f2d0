"""Formats that a library reads whole, NumPy's own, and any table on its side."""
