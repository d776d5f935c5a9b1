"""Learn which specialist a rare-disease patient should see next."""
