"""How `solve`, `train` and `evaluate` describe a policy: an order in one line, or a tree, which also gets a page."""

from pathlib import Path

from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.outline import outline
from rarediag.files import store
from rarediag.model import Policy, Scenario
from rarediag.model.patients import has_news
from rarediag.reports.blocks import Text, Tree
from rarediag.reports.policies import tree

TREE_PAGE = "tree.html"


def described_order(title: str, assessment: Assessment) -> Text:
    return Text([f"{title.format('order')}: {' → '.join(assessment.order)}"])


def described_policy(
    title: str, scenario: Scenario, policy: Policy, assessment: Assessment, folder: Path | None
) -> Text | Tree:
    """`title` has {} where the word "order" or "tree" goes. The page is written to `folder`, if it lacks one."""
    if not has_news(scenario, policy):
        return described_order(title, assessment)
    root = outline(scenario, policy)
    title = title.format("tree")
    if folder and not (folder / TREE_PAGE).exists():
        from rarediag.reports.templating import render

        store.write(folder / TREE_PAGE, render("tree", title=title, root=root, scenario=scenario, summary=assessment))
    who = ", for the patients who heed every referral" if scenario.adherence < 1 else ""
    return Tree(title + who, root, tree.legend(scenario), TREE_PAGE)
