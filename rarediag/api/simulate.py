"""`simulate`: a log of sampled patients."""

from functools import partial
from pathlib import Path

from rarediag.api.calling.inputs import given_policy, pathway_run, scenario_of
from rarediag.api.calling.keywords import takes
from rarediag.api.results.returned import Returned, Tables, save
from rarediag.cohort.bif import bif_text, fits_bif
from rarediag.cohort.simulation import LOG_FILE, random_referrals, read_log, sampled_blocks, write_log
from rarediag.config.commands import SimulateSettings
from rarediag.errors import UserError
from rarediag.evaluation.log_evidence import verdict_of
from rarediag.files import store
from rarediag.model import Policy, Scenario
from rarediag.reports.blocks import Block, Text

_COUNTS = "{patients:,} simulated patients made {visits:,} visits, and {diagnosed:,} were diagnosed."


class Simulated(Returned):
    HEADLINE = ("patients", "diagnosed", "visits")

    patients: int
    diagnosed: int
    visits: int
    censored: int


@takes(SimulateSettings)
def simulate(config: SimulateSettings) -> Simulated:
    """Write a log of sampled patients, which is the table `visits`. The result is a log= for `fit`."""
    run = pathway_run(config)
    scenario = scenario_of(config.env, run)
    policy = _policy(config, scenario, run)
    with store.new_folder(config.out, "simulate") as folder:
        blocks = sampled_blocks(scenario, policy, config.patients, config.seed, config.dropout, config.diseases)
        counts = write_log(folder / LOG_FILE, blocks, config.layout, config.diseases != "none")
        if fits_bif(scenario):
            store.write(folder / "network.bif", bif_text(scenario, policy))
        description: list[Block] = [Text([_COUNTS.format(**counts)])]
        if verdict_of(scenario):
            description.append(Text(scenario.notes))
        simulated = Simulated(
            patients=counts["patients"],
            diagnosed=counts["diagnosed"],
            visits=counts["visits"],
            censored=counts["patients"] - counts["diagnosed"],
            folder=folder,
            tables=Tables(visits=partial(read_log, folder.absolute() / LOG_FILE)),
            description=description,
        )
        save(simulated, config)
    return simulated


def _policy(config: SimulateSettings, scenario: Scenario, run: Path | None) -> Policy:
    if bool(run) + bool(config.order) + (config.wandering == "random") > 1:
        raise UserError("run=, order= and wandering=random each say where patients go; give one of them")
    if run or config.order:
        return given_policy(config, scenario, run, config.stochastic)
    return random_referrals(scenario.n, config.seed) if config.wandering == "random" else scenario.wandering
