"""What the benchmarks share. Each prints Markdown tables."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

# A child's peak memory starts from its parent's, so a small process stands between the benchmark and the command.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def run_parts(*parts: Callable[[], None]) -> None:
    """Those named on the command line, or all."""
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(by_name):
        raise SystemExit(f"no part {', '.join(unknown)}; choose from {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()


def command(line: str, folder: str | Path, **environment: str) -> tuple[float, float]:
    """Run rarediag as a user would. Returns the seconds taken and the peak memory in MB of its largest process."""
    return _measured([str(Path(sys.executable).with_name("rarediag")), *line.split()], folder, environment)


def call(expression: str, folder: str | Path) -> tuple[float, float, float]:
    """Call a function twice in a new process: the seconds of each call, the first with its imports, and the peak MB."""
    statement = f"import rarediag; rarediag.{expression}"
    script = f"""
import pathlib, timeit
seconds = timeit.repeat({statement!r}, "import gc; gc.enable()", number=1, repeat=2)
pathlib.Path("seconds").write_text(" ".join(map(str, seconds)))
"""
    _, memory = _measured([sys.executable, "-c", script], folder, {})
    first, second = map(float, Path(folder, "seconds").read_text().split())
    return first, second, memory


def _measured(program: list[str], folder: str | Path, environment: dict[str, str]) -> tuple[float, float]:
    arguments = [sys.executable, "-c", _MEASURE, *program]
    done = subprocess.run(arguments, cwd=folder, env=os.environ | environment, capture_output=True)
    if done.returncode:
        raise SystemExit(f"failed: {' '.join(program)}")
    seconds, memory = map(float, done.stdout.split())
    return seconds, memory / (2**20 if sys.platform == "darwin" else 2**10)
