"""How `train` and `tune` check their jobs and run them, in this process or in others."""
