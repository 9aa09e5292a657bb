"""Time whole processes and in-process calls side by side, and print the results as Markdown."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BARE_IMPORTS = (sys.executable, "-c", "import numpy, click, jsonschema")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# A child's peak memory starts at its parent's, so a bare interpreter starts and measures the command.
_METER = """
import os, sys, time
start = time.perf_counter()
pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
_, status, usage = os.wait4(pid, 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    """What one process cost, and what it printed."""

    wall: float
    cpu: float
    megabytes: float
    stdout: str


def skill(name: str, *arguments: object) -> list[str]:
    """The command that calls a skill's script."""
    script = ROOT / "skills" / name / "scripts" / f"{name.replace('-', '_')}.py"
    return [sys.executable, str(script), *map(str, arguments)]


def measure(command: Sequence[object], env: Mapping[str, str] | None = None) -> Cost:
    """Run a command once, with bytecode caching on as it is for users."""
    environment = {**os.environ, **(env or {})}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.NamedTemporaryFile("r") as report:
        metered = [sys.executable, "-S", "-c", _METER, report.name, *map(str, command)]
        done = subprocess.run(metered, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{command} exited {done.returncode}:\n{done.stdout}\n{done.stderr}")
        wall, cpu, peak = map(float, report.read().split())
    return Cost(wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), done.stdout)


def compare_processes(
    commands: Mapping[str, Sequence[object]], repeats: int = 5, env: Mapping[str, str] | None = None
) -> dict[str, Cost]:
    """Median costs of commands run in turn, after one untimed round that fills the caches."""
    rounds = [{name: measure(command, env) for name, command in commands.items()} for _ in range(repeats + 1)]
    return {name: _median([costs[name] for costs in rounds[1:]]) for name in commands}


def _median(costs: Sequence[Cost]) -> Cost:
    wall, cpu, megabytes, stdout = zip(*costs, strict=True)
    return Cost(statistics.median(wall), statistics.median(cpu), max(megabytes), stdout[-1])


def compare_calls(calls: Mapping[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Median wall seconds of functions called in turn, after one untimed round."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(repeats + 1):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table under a line that says where it was measured."""
    print(f"\n{title} ({os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()})\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
