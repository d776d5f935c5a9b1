"""The Human Phenotype Ontology: its terms, their names, and what lies below each."""

import re
from collections import defaultdict
from pathlib import Path

import fastobo
from fastobo import term as clauses

from rarediag.errors import UserError, unknown
from rarediag.names import name_key


def release_date(text: str) -> str | None:
    found = re.search(r"\d{4}-\d\d-\d\d", text)
    return found[0] if found else None


class Ontology:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.names: dict[str, str] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._aliases: dict[str, str] = {}  # other ids and exact synonyms, by `name_key`
        self._obsolete: dict[str, list[str]] = {}  # with what to use instead
        try:
            with path.open("rb") as file:
                frames = fastobo.iter(file, threads=1)
                header = [clause for clause in frames.header() if isinstance(clause, fastobo.header.DataVersionClause)]
                for frame in frames:
                    if isinstance(frame, clauses.TermFrame):
                        self._add(frame)
        except SyntaxError as error:
            raise UserError(
                f"{path}, line {error.lineno}: not valid OBO; the file is cut short, or is no hp.obo"
            ) from None
        self.version = release_date(header[0].version) if header else None
        if not self.names:
            raise UserError(f"{path} holds no term; the file is cut short, or is no hp.obo")
        if absent := sorted(self._children.keys() - self.names.keys()):
            raise UserError(f"{path} is cut short: it refers to {absent[0]}, which it does not define")

    def _add(self, frame: clauses.TermFrame) -> None:
        term, successors = str(frame.id), []
        for clause in frame:
            match clause:
                case clauses.NameClause():
                    self.names[term] = clause.name
                case clauses.IsAClause():
                    self._children[str(clause.term)].append(term)
                case clauses.AltIdClause():
                    self._aliases[name_key(str(clause.alt_id))] = term
                case clauses.SynonymClause() if clause.synonym.scope == "EXACT":
                    self._aliases.setdefault(name_key(clause.synonym.desc), term)
                case clauses.ReplacedByClause() | clauses.ConsiderClause():
                    successors.append(str(clause.term))
                case clauses.IsObsoleteClause() if clause.obsolete:
                    self._obsolete[term] = successors

    def below(self, term: str) -> set[str]:
        """The term and all its descendants, through any of their parents."""
        found, frontier = set(), {term}
        while frontier:
            found |= frontier
            frontier = {child for parent in frontier for child in self._children.get(parent, ())} - found
        return found

    def current(self, term: str) -> str | None:
        """The term that an id in the annotations stands for today, if the ontology knows it."""
        if term in self.names and term not in self._obsolete:
            return term
        return self._aliases.get(name_key(term)) or next(iter(self._obsolete.get(term, ())), None)

    def find(self, text: str) -> str:
        """The term that a user means by an id, a name or an exact synonym."""
        key = re.sub(r"^hp[:_ ]? ?(\d+)$", lambda match: f"hp:{int(match[1]):07}", name_key(text))
        term = key.upper() if key.upper() in self.names else None
        by_name = {name_key(name): each for each, name in self.names.items()}
        term = term or by_name.get(key) or self._aliases.get(key) or by_name.get(f"obsolete {key}")
        if term is None and re.fullmatch(r"hp:\d+", key):
            raise UserError(f"unknown sign {text!r}: HPO {self.version} has no such id")
        if term is None:
            live = [name for each, name in self.names.items() if each not in self._obsolete]
            raise UserError(unknown("sign", text, live, listing=False))
        if term in self._obsolete:
            instead = " or ".join(f"{each} ({self.names.get(each)})" for each in self._obsolete[term])
            raise UserError(
                f"the sign {text!r} is obsolete in HPO {self.version}{'; use ' + instead if instead else ''}"
            )
        return term
