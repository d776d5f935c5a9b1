"""From HPO's annotations to a scenario, and real patients in it."""
