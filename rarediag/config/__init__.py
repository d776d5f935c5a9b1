"""The typed settings of every command. They are checked once, as they are built, and trusted from then on.

SolveSettings.of(cvar=0.1, env="doctors5").env.name
"""

from rarediag.config.commands import (
    BuildSettings,
    EstimatorsSettings,
    EvaluateSettings,
    FitSettings,
    RecommendSettings,
    SimulateSettings,
    SolveSettings,
)
from rarediag.config.keys import Keys
from rarediag.config.reporting import ReportSettings
from rarediag.config.training import TrainSettings
from rarediag.config.tuning import TuneSettings

SETTINGS: dict[str, type[Keys]] = {
    "train": TrainSettings,
    "tune": TuneSettings,
    "solve": SolveSettings,
    "evaluate": EvaluateSettings,
    "recommend": RecommendSettings,
    "report": ReportSettings,
    "simulate": SimulateSettings,
    "fit": FitSettings,
    "build": BuildSettings,
    "estimators": EstimatorsSettings,
}
