"""Agents that learn a policy from their latest rollouts."""
