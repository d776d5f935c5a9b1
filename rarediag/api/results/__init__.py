"""What the functions return, where several share it."""
