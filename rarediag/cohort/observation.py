"""All that a study needs of a log. The log's own rows, which take most of the memory, go no further."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rarediag.cohort import description
from rarediag.cohort.cells import Labels
from rarediag.cohort.covariates import PatientTraits
from rarediag.cohort.judgement import Evidence
from rarediag.cohort.log import Log
from rarediag.cohort.measures import Stages, Timeline, has_days, measures_of
from rarediag.cohort.pathways import pathways
from rarediag.cohort.results import Adjustment, Recorder
from rarediag.cohort.selection import Selection
from rarediag.errors import UserError
from rarediag.files.sheet import Sheet


class Question(NamedTuple):
    """What the user asks of a log. `FitSettings` describes each."""

    covariates: Sequence[str] | None = None
    by: str | None = None
    randomised: bool = False
    minimise: str | None = None
    min_count: int = 5
    dates: str | None = None


class LogFile(NamedTuple):
    log: Log
    sheet: Sheet
    taken: Sequence[str]  # the columns that make up the pathways


class Observed(NamedTuple):
    evidence: Evidence
    aim: str  # the measure to minimise
    meetings: np.ndarray  # in that measure, as `Measure` has them
    timeline: Timeline | None
    adjustment: Adjustment
    groups: Labels | None
    flow: dict[str, int]
    recorders: list[Recorder]


def observe(source: LogFile, selection: Selection, question: Question) -> Observed:
    log = source.log
    traced = pathways(log, selection)
    cohort = traced.cohort
    traits = PatientTraits(source.sheet, log, cohort, traced.rows, question.dates)
    measures, timeline = measures_of(log, cohort, traced.rows, has_days(log) or question.minimise == "days")
    usual_aim = "days" if timeline and not timeline.is_regular else "visits"
    aim = question.minimise or usual_aim
    if aim not in measures:
        raise UserError("minimise=money needs columns.cost=, the column with each visit's cost")
    covariates = traits.covariates(source.taken, question.covariates)
    return Observed(
        evidence=Evidence(cohort, Stages.of(measures), covariates.features),
        aim=aim,
        meetings=measures[aim].meetings,
        timeline=timeline,
        adjustment=Adjustment(used=covariates.used, set_aside=covariates.set_aside),
        groups=traits.groups(question.by, source.taken) if question.by else None,
        flow=traced.flow,
        recorders=description.recorders(traced, selection.exclude, question.min_count),
    )
