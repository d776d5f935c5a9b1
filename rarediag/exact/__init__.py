"""Cost distributions, risk measures and planners."""
