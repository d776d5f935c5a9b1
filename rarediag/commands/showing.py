"""Print a policy."""

from pathlib import Path

from rarediag.api.policies import described_policy
from rarediag.commands import terminal
from rarediag.evaluation.assessment import Assessment
from rarediag.model import Policy, Scenario


def show_policy(title: str, scenario: Scenario, policy: Policy, assessment: Assessment, folder: Path) -> None:
    terminal.tell([described_policy(title, scenario, policy, assessment, folder)])
