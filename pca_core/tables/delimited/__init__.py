"""CSV and its dialects."""
