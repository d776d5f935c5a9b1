"""Scenarios, the histories of their patients, and policies."""

from rarediag.model.files import load_scenario
from rarediag.model.findings import Sign
from rarediag.model.history import History
from rarediag.model.policy import Order, Policy
from rarediag.model.rules import Disease, Rule, RuleScenario
from rarediag.model.scenario import Scenario

__all__ = ["Disease", "History", "Order", "Policy", "Rule", "RuleScenario", "Scenario", "Sign", "load_scenario"]
