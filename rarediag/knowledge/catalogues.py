"""The two catalogues of rare diseases that HPO annotates, and their codes as people type them."""

import re
from typing import NamedTuple


class Catalogue(NamedTuple):
    name: str
    prefix: str  # of its ids
    spellings: str  # a pattern for what people write before a code

    def id_of(self, text: str) -> str | None:
        found = re.fullmatch(rf"(?:(?:{self.spellings})[:_ ]*)?(\d{{1,9}})(?:\.0)?", text.strip(), re.IGNORECASE)
        return f"{self.prefix}{int(found[1])}" if found else None


ORPHANET = Catalogue("Orphanet", "ORPHA:", "orpha(?:net|code)?")
OMIM = Catalogue("OMIM", "OMIM:", "o?mim|#")
CATALOGUES = {"orpha": ORPHANET, "omim": OMIM}
