"""One thin file per command: typed config in, calls, printed result."""
