"""Training runs: their learning curves, and the report that compares them."""
