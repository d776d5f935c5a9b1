"""What the benchmarks share. Each prints Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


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
    started = time.perf_counter()
    arguments = [str(Path(sys.executable).with_name("rarediag")), *line.split()]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(arguments, cwd=folder, env=os.environ | environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: rarediag {line}")
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
