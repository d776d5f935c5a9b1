"""Real patients whose disease is known, as patients of a scenario."""

import random
from collections import Counter
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rarediag.errors import UserError
from rarediag.knowledge.phenopackets import phenopacket_files, read_phenopacket
from rarediag.model.phenotypes.scenario import PhenotypeScenario
from rarediag.model.phenotypes.terms import padded
from rarediag.model.scenario import Patients

UNREADABLE = "not a readable phenopacket"
NO_DISEASE = "no diagnosis"
OTHER_DISEASE = "a disease that the scenario lacks"
NO_SIGN = "no usable sign"
OTHER_PRESENTATION = "not presenting as the scenario's patients do"


class KnownCase(NamedTuple):
    id: str
    disease: int
    signs: list[int]  # the first is the one with which they present
    cited: bool  # the disease's annotations were made from this patient's paper
    unknown_terms: int


class Unused(NamedTuple):
    file: str
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Cases:
    used: list[KnownCase]
    unused: list[Unused]

    @classmethod
    def read(cls, path: Path, scenario: PhenotypeScenario) -> "Cases":
        places = {disease: i for i, disease in enumerate(scenario.catalogue.ids)}
        read = [_case(name, file, scenario, places) for name, file in phenopacket_files(path)]
        if not read:
            raise UserError(f"{path} holds no .json file")
        used = [case for case in read if isinstance(case, KnownCase)]
        unused = [case for case in read if isinstance(case, Unused)]
        cases = cls(used, unused)
        if not cases.used:
            raise UserError(f"{path} has no case to use: {cases._excuse(scenario)}")
        return cases

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(case.reason for case in self.unused).most_common())

    def patients(self, scenario: PhenotypeScenario) -> Patients:
        disease = np.array([case.disease for case in self.used])
        return scenario.patients(disease, padded([case.signs for case in self.used]))

    def _excuse(self, scenario: PhenotypeScenario) -> str:
        counts = "; ".join(f"{count:,} {reason}" for reason, count in self.reasons.items())
        example = next((case for case in self.unused if case.detail), None)
        needs_omim = any(case.detail.startswith("has OMIM:") for case in self.unused)
        if needs_omim and not scenario.catalogue.ids[0].startswith("OMIM:"):
            return f"{counts}. For OMIM's diseases, build with catalogue=omim"
        return f"{counts}. {example.file} {example.detail}" if example else counts


def _case(name: str, file: Traversable, scenario: PhenotypeScenario, places: dict[str, int]) -> KnownCase | Unused:
    try:
        packet = read_phenopacket(file)
    except UserError as error:
        return Unused(name, UNREADABLE, str(error))
    if not packet.diagnoses:
        return Unused(name, NO_DISEASE)
    disease = next((places[each] for each in packet.diagnoses if each in places), None)
    if disease is None:
        return Unused(name, OTHER_DISEASE, f"has {packet.diagnoses[0]}")
    findings = packet.findings(scenario.terms)
    signs = sorted(findings.present)
    if not signs:
        return Unused(name, NO_SIGN, f"has {findings.lack}")
    if not all(scenario.terms.implied_by(term, signs) for term in scenario.presenting):
        return Unused(name, OTHER_PRESENTATION)
    # A file does not say which sign came first. The draw depends on neither the file's order nor the other cases.
    presenting = int(random.Random(packet.id).random() * len(signs))
    signs.insert(0, signs.pop(presenting))
    cited = not packet.papers.isdisjoint(scenario.catalogue.papers[disease])
    return KnownCase(packet.id, disease, signs, cited, len(findings.unknown))
