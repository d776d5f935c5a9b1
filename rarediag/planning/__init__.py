"""The best policy for a known scenario, and how far others are from it."""
