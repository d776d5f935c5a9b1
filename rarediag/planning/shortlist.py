"""Advice for one patient with signs of real diseases: the shortlist, and what each further visit may bring."""

from typing import NamedTuple

import numpy as np

from rarediag.evaluation.assessment import Cost
from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.recommendation import LikelyDisease, Prospects, Referral
from rarediag.evaluation.sampling import standard_error
from rarediag.model import Policy
from rarediag.model.patients import pathways_of, quiet_path
from rarediag.model.phenotypes.patient import OnePatient
from rarediag.model.policy import Opened

PATIENTS = 150  # simulated, with this one's findings
LEAST_GAIN = 0.05  # below this chance, more consultations are unlikely to help


class SampledOption(NamedTuple):
    referral: Referral
    remaining: Distribution
    rescued: np.ndarray  # for each patient whose disease is off the shortlist now, whether it gets there


def likely_diseases(patient: OnePatient) -> list[LikelyDisease]:
    """All of them, the likeliest first. Those of the shortlist come with their reasons."""
    names, chances = patient.terms.names, patient.prevalence
    ranked = np.argsort(-chances, kind="stable").tolist()
    diseases = [
        LikelyDisease(disease=patient.diseases[d], id=patient.catalogue.ids[d], probability=chances[d]) for d in ranked
    ]
    for place, disease in enumerate(ranked[: patient.shortlist]):
        diseases[place] = diseases[place].but(
            signs_for=[names[term] for term in patient.signs_for(disease)],
            unexplained=[names[term] for term in patient.unexplained_by(disease)],
            missing=[names[term] for term in patient.missing_for(disease)],
        )
    return diseases


def options(patient: OnePatient, policy: Policy, preferences: np.ndarray, tail: float) -> list[SampledOption]:
    """Each unseen specialist, by falling `preferences`, with `policy` after that visit."""
    rng = np.random.default_rng(0)
    patients = patient.draw_patients(PATIENTS, rng)
    is_off = patient.ranks(patient.start(patients), patients.disease) > patient.shortlist
    expected = patient.outlook(patient.blank()).expected[0]

    def option(specialist: int) -> SampledOption:
        opened = Opened(policy, [*patient.seen, specialist])
        pathways = pathways_of(patient, opened, patients, rng)
        remaining = Distribution.of(pathways.cost, error=standard_error(pathways.cost))
        at_once = pathways.diagnosed & (pathways.length == 1)
        referral = Referral(
            specialist=patient.specialists[specialist],
            chance=at_once.mean(),
            chance_error=standard_error(at_once),
            remaining=Cost.of(remaining, tail),
            then=patient.names(quiet_path(patient, opened)[len(patient.seen) + 1 :]),
            expected_share=expected[specialist],
            look_for=[patient.terms.names[term] for term in patient.to_look_for(specialist)],
        )
        return SampledOption(referral, remaining, pathways.diagnosed[is_off])

    return [option(i) for i in np.argsort(-preferences, kind="stable").tolist() if i not in patient.seen]


def prospects(patient: OnePatient, ranked: list[SampledOption]) -> Prospects:
    on_list = min(np.sort(patient.prevalence)[-patient.shortlist :].sum(), 1.0)
    gain = error = 0.0
    if ranked and len(ranked[0].rescued):
        rescued = ranked[0].rescued
        share = rescued.mean()
        gain = (1 - on_list) * share
        error = (1 - on_list) * (share * (1 - share) / len(rescued)) ** 0.5
    return Prospects(
        shortlist=patient.shortlist,
        probability=on_list,
        gain=gain,
        gain_error=error,
        more_visits_help=gain >= LEAST_GAIN,
    )
