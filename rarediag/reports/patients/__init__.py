"""Real patients: the advice for one, and the replay of published cases."""
