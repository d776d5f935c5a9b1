"""`rarediag recommend`: whom one patient should see next."""

import json

from rarediag.api.recommend import recommend
from rarediag.api.recommended import PAGE
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import RecommendSettings
from rarediag.config.compose import Request
from rarediag.files import store
from rarediag.reports.blocks import Notes


def main(request: Request[RecommendSettings]) -> None:
    for_each_job(request, _recommend)


def _recommend(config: RecommendSettings) -> None:
    result = recommend(config)
    folder = result.folder
    if config.as_json:
        terminal.tell(block for block in result.description if isinstance(block, Notes))
        print(json.dumps({"format": store.FORMAT, **result.record(), "folder": folder and str(folder)}, indent=2))
        return
    terminal.tell(result.description)
    if folder:
        terminal.show_folder(folder / PAGE if result.prospects else folder)
