"""The best fixed order of the specialists."""
