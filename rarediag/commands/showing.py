"""How `solve`, `train` and `evaluate` show a policy: an order in one line, or a tree, which also gets a page."""

from pathlib import Path

from rarediag.commands import terminal
from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.outline import outline
from rarediag.files import store
from rarediag.model import Policy, Scenario
from rarediag.model.patients import has_news
from rarediag.reports import tree

TREE_PAGE = "tree.html"


def show_policy(title: str, scenario: Scenario, policy: Policy, assessment: Assessment, folder: Path) -> None:
    """`title` has {} where the word "order" or "tree" goes."""
    if not has_news(scenario, policy):
        return terminal.show_order(title.format("order"), assessment.order)
    from rarediag.reports.templating import render

    root, title = outline(scenario, policy), title.format("tree")
    if not (folder / TREE_PAGE).exists():
        store.write(folder / TREE_PAGE, render("tree", title=title, root=root, scenario=scenario, summary=assessment))
    who = ", for the patients who heed every referral" if scenario.adherence < 1 else ""
    terminal.say(f"{title}{who} ({TREE_PAGE} unfolds the rest):", *tree.lines(root))
