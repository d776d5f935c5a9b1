"""The commands as functions, one to a module. Each takes settings, returns a typed result and prints nothing."""
