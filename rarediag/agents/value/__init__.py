"""Agents that learn values from a replay buffer. The two that users subclass, DQN and QR-DQN, are a level up."""
