"""What a function does on a less usual input, such as real patients or a Gymnasium environment."""
