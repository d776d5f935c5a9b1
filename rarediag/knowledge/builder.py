"""From the annotations of real diseases to a scenario."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rarediag.errors import UserError
from rarediag.knowledge.annotations import Annotations
from rarediag.knowledge.catalogues import OMIM, Catalogue
from rarediag.knowledge.kin import Ties, source_shares, ties_of
from rarediag.knowledge.prevalence import Prevalence
from rarediag.model.phenotypes.reporting import Reporting, highest_frequencies
from rarediag.model.phenotypes.scenario import Diseases, PhenotypeScenario
from rarediag.model.phenotypes.terms import Terms
from rarediag.model.sets import pack

# Without prevalences, the log of a disease's weight is the sum of its `marks` times these.
# Fitted to published patients by scripts/benchmarks/sign_weights.py.
PRIOR = {"described": 0.66, "has a gene": 1.27, "gene in Orphanet": 1.33}


class Filters(NamedTuple):
    include: set[str]  # empty for all
    exclude: set[str]
    signs: list[int]  # with which all patients present


@dataclass(frozen=True)
class Builder:
    terms: Terms
    annotations: Annotations
    genes: sparse.csr_array  # (diseases, genes)
    catalogue: Catalogue
    specialties: Mapping[str, np.ndarray]
    prevalence: Prevalence | None
    filters: Filters

    def scenario(self, shortlist: int, notes: Sequence[str]) -> PhenotypeScenario:
        annotations, kept = self.annotations, self.kept
        if self.prevalence:
            prior = np.array([self.prevalence.weights[annotations.ids[disease]] for disease in kept])
        else:
            prior = np.exp(sum(PRIOR[mark] * values for mark, values in self.marks.items()))
        diseases = Diseases(
            ids=[annotations.ids[disease] for disease in kept],
            names=[annotations.names[disease] for disease in kept],
            papers=[annotations.papers[disease] for disease in kept],
            source=kept,
            prior=prior,
            weight=prior * self._presenting[:, kept].prod(axis=0),
        )
        finders = pack(np.column_stack(list(self.specialties.values())))
        reporting = Reporting(self.terms, annotations.frequencies.astype(np.float32), source_shares(self.ties))
        presenting = self.filters.signs
        return PhenotypeScenario(list(self.specialties), finders, diseases, reporting, presenting, shortlist, notes)

    @cached_property
    def dropped(self) -> dict[int, str]:
        """The catalogue's diseases that are left out, each with the reason."""
        reasons = {disease: self._reason_to_drop(disease) for disease in np.flatnonzero(self._within).tolist()}
        return {disease: reason for disease, reason in reasons.items() if reason}

    @cached_property
    def kept(self) -> np.ndarray:
        if not self._within.any():
            raise UserError(f"the annotations have no {self.catalogue.name} disease; the file may be cut short")
        kept = np.setdiff1d(np.flatnonzero(self._within), list(self.dropped))
        if not len(kept):
            reasons = Counter(self.dropped.values()).most_common()
            raise UserError(f"no disease is left: {'; '.join(f'{count:,} {why}' for why, count in reasons)}")
        return kept

    @cached_property
    def ties(self) -> Ties:
        return ties_of(self.kept, self._within, self.annotations, self.terms, self.genes)

    @property
    def marks(self) -> dict[str, np.ndarray]:
        """Marks of a disease that is often diagnosed. Many of OMIM's entries are old reports of one family."""
        marks = {"described": np.log(self.ties["itself"].sum(axis=1))}
        if self.catalogue == OMIM:  # Orphanet also lists diseases that no gene causes, and they are no rarer
            marks["has a gene"] = np.sign(self.genes[self.kept].sum(axis=1))
            marks["gene in Orphanet"] = np.log1p(self.ties["gene across"].sum(axis=1))
        return marks

    def _reason_to_drop(self, disease: int) -> str | None:
        code, prevalence = self.annotations.ids[disease], self.prevalence
        if self.filters.include and code not in self.filters.include:
            return "not in include="
        if code in self.filters.exclude:
            return "in exclude="
        if not self._has_findings[disease]:
            return "no sign that the map gives to a specialty"
        if prevalence and code not in prevalence.weights:
            return prevalence.unusable.get(code, "no usable prevalence")
        for sign, frequencies in zip(self.filters.signs, self._presenting, strict=True):
            if not frequencies[disease]:
                return f"not known to show {self.terms.names[sign]}"
        return None

    @cached_property
    def _within(self) -> np.ndarray:
        return self.annotations.within(self.catalogue)

    @cached_property
    def _has_findings(self) -> np.ndarray:
        return self.annotations.frequencies @ np.any(list(self.specialties.values()), axis=0) > 0

    @cached_property
    def _presenting(self) -> np.ndarray:
        return highest_frequencies(self.annotations.frequencies, self.terms, self.filters.signs)
