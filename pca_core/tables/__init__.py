"""Files -> layout -> splits -> float64 blocks, and back. Every file format lives here."""
