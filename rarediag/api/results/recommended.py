"""What `recommend` returns, on either kind of scenario."""

from pathlib import Path

from rarediag.api.results.returned import Returned, Tables, rows_of
from rarediag.evaluation.recommendation import Advice
from rarediag.reports.blocks import Block

PAGE = "patient.html"  # on a scenario of real diseases


class Recommended(Returned, Advice):
    HEADLINE = ("specialists", "ranked_by")

    @classmethod
    def of(cls, advice: Advice, description: list[Block], folder: Path | None) -> "Recommended":
        tables = Tables(next=rows_of(advice.next), diseases=rows_of(advice.diseases))
        return cls(**dict(advice), folder=folder, tables=tables, description=description)

    @property
    def specialists(self) -> list[str]:
        """Whom to see next, the best first."""
        return [referral.specialist for referral in self.next]
