"""Patient logs: simulating, reading, fitting and validating."""
