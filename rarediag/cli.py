"""The entry point: pick the command, compose its config, and turn errors into one line."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from rarediag import plugins
from rarediag.errors import UserError, one_line, silence, unknown

COMMANDS = {
    "train": "learn a policy and write its curves; -m sweeps",
    "tune": "search an algorithm's hyperparameters, and confirm the winner against its defaults",
    "solve": "find the exact best tree or order, and the mean–variance frontier",
    "evaluate": "give the outcomes of a trained policy or a typed order, or replay real patients",
    "recommend": "rank the next specialists for one patient",
    "report": "merge runs and sweeps into tables, figures and a page",
    "simulate": "write a log of sampled patients",
    "fit": "learn a scenario from a patient log, with a plan and a verdict on it",
    "build": "make a scenario of real diseases and their signs, from HPO",
    "estimators": "plot each estimator's parameter error against the number of patients",
}
USAGE = "rarediag COMMAND [key=value ...] [-m] [--cfg job] [--config-dir DIR] [--help]"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; settings are written key=value, and --help lists them")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("command", nargs="?")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--resolve", action="store_true")  # Hydra's flag for what --cfg always does here
    parser.add_argument("--version", action="store_true")
    return parser.parse_intermixed_args(argv)


def _dispatch(arguments: argparse.Namespace) -> None:
    if arguments.version:
        from importlib.metadata import version

        print(f"rarediag {version('rarediag')}")
    elif arguments.command is None:
        print(f"usage: {USAGE}\n")
        for name, does in COMMANDS.items():
            print(f"  {name:<10} {does}")
    elif arguments.command not in COMMANDS:
        raise UserError(unknown("command", arguments.command, COMMANDS))
    else:
        with plugins.using(arguments.config_dir):
            _run(arguments.command, arguments)


def _run(command: str, arguments: argparse.Namespace) -> None:
    from rarediag.commands import usage
    from rarediag.config import compose

    if arguments.help:
        print(f"rarediag {command}: {COMMANDS[command]}\n\nusage: {USAGE}\n")
        print(usage.keys(command, arguments.overrides))
        return
    request = compose.request(command, arguments.overrides, arguments.multirun)
    if arguments.cfg:
        print(usage.configs(request), end="")
    elif isinstance(request, compose.TrainRequest):
        import_module(f"rarediag.commands.{command}").main(request)
    else:
        from rarediag.commands import jobs, simple

        jobs.for_each_job(request, getattr(simple, command))


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the arrays are small, and sweeps use the cores better
    try:
        _dispatch(_parse(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:  # as in `rarediag … | head`
        silence(sys.stdout)
        return 1
    except (UserError, OSError, MemoryError) as error:
        print(f"rarediag: error: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print(f"rarediag: {stop if stop.args else 'stopped'}", file=sys.stderr)
        return 130
    return 0


def _open_closed_streams() -> None:
    """As after `rarediag … >&-`. Each takes the lowest free descriptor, its own, so that no result file gets that."""
    for name in "stdin", "stdout", "stderr":
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))


def program() -> NoReturn:
    """`main` as a whole process. It spares the garbage collector the many objects that imports make."""
    gc.set_threshold(100_000)
    _open_closed_streams()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a terminal may lack α or →
    status = main()
    gc.freeze()
    raise SystemExit(status)
