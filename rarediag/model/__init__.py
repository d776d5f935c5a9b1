"""The scenario and the sampling of patients."""

from rarediag.model.files import load_scenario
from rarediag.model.rules import Disease, Rule, RuleScenario
from rarediag.model.scenario import Scenario

__all__ = ["Disease", "Rule", "RuleScenario", "Scenario", "load_scenario"]
