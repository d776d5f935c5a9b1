"""Search an algorithm's hyperparameters, and then confirm the winner against its defaults on fresh seeds."""
