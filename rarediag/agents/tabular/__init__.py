"""Learners that keep a table with a cell for each state and action. They need no torch."""
