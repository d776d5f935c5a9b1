"""What happens to patients under a policy, and how that is judged."""
