"""One training run, its checkpoints, and sweeps of many."""
