"""Formats that Arrow decodes into typed columns. Parquet has a folder of its own."""
