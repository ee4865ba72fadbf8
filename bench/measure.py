"""Times commands in turn, and prints their medians and ratios as a Markdown table."""

import json
import random
import statistics
import subprocess
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
RETAKE = str(REPOSITORY / "build" / "retake")
TOOLS = REPOSITORY / "build" / "bench"
PYTHON = "/usr/bin/python3"
AT_MOST = "at most"
AT_LEAST = "at least"

Command = Sequence[str | Path]


@dataclass
class Figure:
    ms: float
    peak_mb: float


@dataclass
class Bench:
    """A folder to work in. `scale` multiplies the size of the work that has one."""

    folder: Path
    scale: int
    environment: dict[str, str] = field(default_factory=dict)

    def write(self, name: str, content: str | dict[str, object]) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (
            textwrap.dedent(content).lstrip() if isinstance(content, str) else json.dumps(content)
        )
        path.write_text(text)
        return path

    def run(self, command: Command, status: int = 0) -> Figure:
        done = subprocess.run(
            [TOOLS / "timed", *command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        waited, microseconds, kilobytes = map(int, done.stdout.split())
        if waited != status << 8:
            raise RuntimeError(f"{command} ended with wait status {waited}\n{done.stderr}")
        return Figure(microseconds / 1000, kilobytes / 1024)

    def test(self, name: str, scenario: dict[str, object]) -> Command:
        """Writes a scenario and its baseline, and gives the command that tests it."""
        path = self.write(f"{name}.retake.json", scenario)
        self.run([RETAKE, "test", "-u", path])
        return [RETAKE, "test", path]

    def race(
        self,
        commands: dict[str, Command],
        rounds: int,
        status: int = 0,
        before_each: Callable[[], object] = lambda: None,
    ) -> dict[str, Figure]:
        """Medians over rounds that run each command once, after a round that warms the caches.

        The order is shuffled, since the kernel cleans up after one command while the next runs.
        Scaled work gets a third of the rounds, and the caches as its preparation left them.
        """
        warming, rounds = (1, rounds) if self.scale == 1 else (0, max(1, rounds // 3))
        taken: dict[str, list[Figure]] = {name: [] for name in commands}
        order = random.Random(1)
        for _ in range(warming + rounds):
            for name, command in order.sample(list(commands.items()), len(commands)):
                before_each()
                taken[name].append(self.run(command, status))
        return {
            name: Figure(
                statistics.median(figure.ms for figure in figures[warming:]),
                statistics.median(figure.peak_mb for figure in figures[warming:]),
            )
            for name, figures in taken.items()
        }


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def times(figures: dict[str, Figure], each: int = 1) -> str:
    return "; ".join(f"{name} {number(it.ms / each)} ms" for name, it in figures.items())


def print_header() -> None:
    print("| Work | Medians | Figure | Target | Met |\n|---|---|---|---|---|")


def print_row(work: str, medians: str, figure: float, unit: str, bound: str, goal: float) -> None:
    met = figure <= goal if bound == AT_MOST else figure >= goal
    print(
        f"| {work} | {medians} | {number(figure)} {unit} | {bound} {goal:g} "
        f"| {'yes' if met else '**no**'} |",
        flush=True,
    )
