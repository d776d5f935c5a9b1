"""The learners. None takes a masked action. Those with a network subclass SB3's and sb3-contrib's classes."""

from rarediag.agents.catalog import make_agent

__all__ = ["make_agent"]
