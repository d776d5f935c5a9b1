"""The scenario and the sampling of patients."""

from rarediag.model.rules import Disease, Rule, RuleScenario
from rarediag.model.scenario import Scenario
from rarediag.model.scenario_file import load_scenario

__all__ = ["Disease", "Rule", "RuleScenario", "Scenario", "load_scenario"]
