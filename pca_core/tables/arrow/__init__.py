"""Arrow's types as numbers, for frames and for the formats that Arrow reads."""
