"""A patient log, and what was fitted to it."""
