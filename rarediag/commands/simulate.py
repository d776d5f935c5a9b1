"""`rarediag simulate`: a log of sampled patients."""

from pathlib import Path

from rarediag.api.inputs import given_policy, pathway_run, scenario_of
from rarediag.cohort.bif import bif_text, fits_bif
from rarediag.cohort.simulation import random_referrals, sampled_blocks, write_log
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import SimulateSettings
from rarediag.config.compose import Request
from rarediag.errors import UserError
from rarediag.evaluation.log_evidence import verdict_of
from rarediag.files import store
from rarediag.model import Policy, Scenario


def main(request: Request[SimulateSettings]) -> None:
    for_each_job(request, _simulate)


def _simulate(config: SimulateSettings) -> None:
    run = pathway_run(config)
    scenario = scenario_of(config.env, run)
    policy = _policy(config, scenario, run)
    with store.new_folder(config.out, "simulate") as folder:
        blocks = sampled_blocks(scenario, policy, config.patients, config.seed, config.dropout, config.diseases)
        counts = write_log(folder / "visits.csv", blocks, config.layout, config.diseases != "none")
        if fits_bif(scenario):
            store.write(folder / "network.bif", bif_text(scenario, policy))
        store.write_record(folder / store.CONFIG, config.plain())
        store.write_record(folder / store.SUMMARY, counts | {"censored": counts["patients"] - counts["diagnosed"]})
    terminal.say(
        "{patients:,} simulated patients made {visits:,} visits, and {diagnosed:,} were diagnosed.".format(**counts)
    )
    if verdict_of(scenario):
        terminal.explain(*scenario.notes)
    terminal.show_folder(folder / "visits.csv")


def _policy(config: SimulateSettings, scenario: Scenario, run: Path | None) -> Policy:
    if bool(run) + bool(config.order) + (config.wandering == "random") > 1:
        raise UserError("run=, order= and wandering=random each say where patients go; give one of them")
    if run or config.order:
        return given_policy(config, scenario, run, config.stochastic)
    return random_referrals(scenario.n, config.seed) if config.wandering == "random" else scenario.wandering
