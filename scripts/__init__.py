"""Sample data and benchmarks: run from the checkout, and not installed."""
