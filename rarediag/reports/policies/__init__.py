"""One policy on one scenario, as `train`, `solve` and `evaluate` show it."""
