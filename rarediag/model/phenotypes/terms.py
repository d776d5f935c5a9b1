"""The signs of the Human Phenotype Ontology: their names, and which is a kind of which."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from rarediag.compiled import kernel
from rarediag.errors import UserError, unknown
from rarediag.names import name_key

NO_TERM = -1  # pads a row of terms
_MOST_PARTS = 4  # between the commas of a name


@dataclass(frozen=True)
class Terms:
    """A term is known by its position."""

    version: str | None
    ids: list[str]
    names: list[str]
    aliases: dict[str, int]  # former ids and exact synonyms, by `name_key`
    obsolete: dict[str, list[int]]  # retired ids and names, by `name_key`, with the terms that replace each
    others: list[str]  # the ids and names of terms that are no signs, such as modes of inheritance, by `name_key`
    lineage: sparse.csr_array  # (terms, terms): 1 for the term itself, 2 for its parents, 3 for theirs, …

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def ancestors(self) -> sparse.csr_array:
        """(terms, terms): a row has 1 for the term and for each term above it."""
        return self.lineage.sign().astype(np.float64)

    def below(self, terms: Iterable[int]) -> np.ndarray:
        """Flags these terms and all their descendants: (terms,)."""
        return self.ancestors @ np.isin(np.arange(len(self)), list(terms)) > 0

    def related(self, term: int) -> np.ndarray:
        """Flags the term, its ancestors and its descendants."""
        return self.below([term]) | (self.ancestors[[term]].toarray()[0] > 0)

    def implied_by(self, term: int, signs: Iterable[int]) -> list[int]:
        """Those of `signs` that are `term` or a kind of it."""
        return [sign for sign in signs if term in self._lineage_of(sign)]

    def not_implied(self, terms: Iterable[int], signs: Iterable[int]) -> list[int]:
        """Those of `terms` that none of `signs` is, or is a kind of."""
        implied = {term for sign in signs for term in self._lineage_of(sign)}
        return [term for term in terms if term not in implied]

    def _lineage_of(self, term: int) -> list[int]:
        return self.lineage.indices[self.lineage.indptr[term] : self.lineage.indptr[term + 1]].tolist()

    def current(self, term_id: str) -> int | None:
        """The sign that an id in a file stands for today, if there is just one."""
        key = _key(term_id)
        if (term := self._by_id.get(key, self.aliases.get(key))) is not None:
            return term
        successors = self.obsolete.get(key, [])
        return successors[0] if len(successors) == 1 else None

    def has(self, term_id: str) -> bool:
        """Whether the ontology knows the id, if only as obsolete or as no sign."""
        return self.current(term_id) is not None or _key(term_id) in self.obsolete or _key(term_id) in self.others

    def find(self, text: str) -> int:
        """The sign that a user means by an id, a name or an exact synonym."""
        if (term := self._lookup(text)) is not None:
            return term
        if self.has(text) or re.fullmatch(r"hp:\d+", _key(text)):
            raise UserError(self.why_not(text))
        raise UserError(unknown("sign", text, self.names, listing=False))

    def find_all(self, texts: Sequence[str]) -> list[int]:
        """A list that was split at commas may have cut a name such as "Intellectual disability, mild" in two."""
        found, rest = [], list(texts)
        while rest:
            longest = range(min(len(rest), _MOST_PARTS), 1, -1)
            parts = next((count for count in longest if self._lookup(", ".join(rest[:count])) is not None), 1)
            found.append(self.find(", ".join(rest[:parts])))
            del rest[:parts]
        return found

    def why_not(self, text: str) -> str:
        """Why an id or a name is no current sign."""
        key, release = _key(text), f"HPO {self.version}" if self.version else "this HPO"
        if key in self.obsolete:
            instead = " or ".join(f"{self.ids[each]} ({self.names[each]})" for each in self.obsolete[key])
            problem = f"the sign {text!r} is obsolete in {release}"
            return f"{problem}; use {instead}" if instead else problem
        if key in self.others:
            return f"{text!r} is a term of HPO, but not a sign"
        return f"unknown sign {text!r}: {release} has no such id"

    def _lookup(self, text: str) -> int | None:
        key = _key(text)
        for terms in self._by_id, self._by_name, self.aliases:
            if key in terms:
                return terms[key]
        return None

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {term_id.casefold(): term for term, term_id in enumerate(self.ids)}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name_key(name): term for term, name in enumerate(self.names)}


def padded(rows: list[list[int]]) -> np.ndarray:
    """Lists of terms as one array, with at least one column."""
    table = np.full((len(rows), max([1, *map(len, rows)])), NO_TERM, dtype=np.int32)
    for row, terms in zip(table, rows, strict=True):
        row[: len(terms)] = terms
    return table


@kernel
def without_repeats(rows: np.ndarray) -> np.ndarray:
    kept = rows.copy()
    for row in kept:
        for place in range(len(row)):
            for earlier in range(place if row[place] >= 0 else 0):
                if row[earlier] == row[place]:
                    row[place] = NO_TERM
    return kept


@lru_cache(maxsize=2**15)
def _key(text: str) -> str:
    return re.sub(r"^hp[:_ ]? ?(\d{1,7})$", lambda match: f"hp:{int(match[1]):07}", name_key(text))
