"""`build`: a scenario of real diseases, from HPO's annotations."""

from collections import Counter
from typing import Any

import numpy as np

from rarediag.api.calling.keywords import takes
from rarediag.api.results.returned import Returned, Tables, save
from rarediag.config.commands import BuildSettings
from rarediag.files import store
from rarediag.knowledge.builder import Builder
from rarediag.knowledge.sources import builder_for
from rarediag.model.files import stored_form
from rarediag.model.phenotypes.scenario import PhenotypeScenario
from rarediag.model.sets import members
from rarediag.reports.blocks import Table, Text
from rarediag.result import Result


class Versions(Result):
    ontology: str | None
    annotations: str | None


class Built(Returned):
    HEADLINE = ("catalogue", "diseases", "specialists")

    catalogue: str
    diseases: int
    specialists: int
    shortlist: int
    dropped: dict[str, int]  # by the reason
    versions: Versions
    notes: list[str]


@takes(BuildSettings)
def build(config: BuildSettings) -> Built:
    """Make a scenario of real diseases and their signs, with the tables `signs` and `dropped`.

    The result is an env= for the other functions.
    """
    builder = builder_for(config)
    scenario = builder.scenario(config.shortlist, _notes(builder, config))
    reasons = dict(Counter(builder.dropped.values()).most_common())
    counts = {"kept": len(scenario.diseases)} | {f"dropped: {why}": count for why, count in reasons.items()}
    rows = [[label, f"{count:,}"] for label, count in counts.items()]
    with store.new_folder(config.out, "build") as folder:
        name, content = stored_form(scenario)
        store.write(folder / name, content)
        built = Built(
            catalogue=config.catalogue,
            diseases=len(scenario.diseases),
            specialists=scenario.n,
            shortlist=scenario.shortlist,
            dropped=reasons,
            versions=Versions(ontology=builder.terms.version, annotations=builder.annotations.version),
            notes=list(scenario.notes),
            folder=folder,
            tables=Tables(signs=_signs_columns(scenario), dropped=_dropped_columns(builder)),
            description=[Table(f"{builder.catalogue.name} diseases", ["", "count"], rows), Text(scenario.notes)],
        )
        save(built, config)
    return built


def _notes(builder: Builder, config: BuildSettings) -> list[str]:
    unchecked = "model of signs" if config.specialties else "map of specialties, nor the model of signs"
    notes = [
        f"A diagnosis here means that the patient's disease is among the {config.shortlist} likeliest.",
        f"No clinician has checked the {unchecked}.",
        f"Made from the Human Phenotype Ontology ({builder.terms.version}) and its annotations of Orphanet's and "
        f"OMIM's diseases ({builder.annotations.version}).",
    ]
    if builder.prevalence:
        notes.append(builder.prevalence.credit)
    else:
        notes.append("Prevalence is not known here: better described diseases are taken as commoner.")
    if not builder.genes.nnz:
        notes.append("It was built without genes=, which ranks diseases better.")
    if signs := [builder.terms.names[sign] for sign in builder.filters.signs]:
        notes.append(f"It is for patients who present with: {'; '.join(signs)}.")
    if len(builder.kept) <= config.shortlist:
        notes.append("The shortlist holds every disease, so each pathway ends at once; lower shortlist=.")
    return notes


def _signs_columns(scenario: PhenotypeScenario) -> dict[str, Any]:
    """Each disease's own signs under each specialty that can find them, the most frequent first."""
    own = scenario.reporting.frequencies[scenario.catalogue.source].tocoo()
    cells, specialty = np.nonzero(members(scenario.finders[own.col], scenario.n))
    order = np.lexsort((-own.data[cells], specialty, own.row[cells]))
    cells, terms = cells[order], own.col[cells[order]].tolist()
    return {
        "disease": [scenario.diseases[disease] for disease in own.row[cells].tolist()],
        "specialty": scenario.names(specialty[order].tolist()),
        "hpo_id": [scenario.terms.ids[term] for term in terms],
        "sign": [scenario.terms.names[term] for term in terms],
        "frequency": own.data[cells].astype(float).round(4).tolist(),
    }


def _dropped_columns(builder: Builder) -> dict[str, Any]:
    annotations = builder.annotations
    names = [f"{annotations.names[disease]} ({annotations.ids[disease]})" for disease in builder.dropped]
    return {"disease": names, "reason": list(builder.dropped.values())}
