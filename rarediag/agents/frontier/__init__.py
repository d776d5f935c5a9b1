"""Learners of the whole frontier: one run holds the best policy for every α and every CVaR. See docs/thesis.md."""
