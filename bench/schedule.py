"""The benchmark's rows for `schedule: 0`."""

import statistics

from measure import RETAKE, TOOLS, Bench, Command, print_row, times
from racy import PROGRAMS


def schedule(bench: Bench) -> None:
    ratios = []
    for program in PROGRAMS:
        if program.missing():
            continue
        line = program.prepare(bench.folder)
        test = bench.test(program.name, program.scenario(line, schedule=0))
        bare: Command = ["env", "-C", "bare", TOOLS / "floor", "1", "/bin/sh", "-c", line]
        bare_name = "bare"
        if program.keys:
            # It needs keys or a server, so the floor is retake with no tracer.
            untraced = program.scenario(line, observe="sample", baseline=False)
            bare = [RETAKE, "test", bench.write(f"{program.name}-bare.retake.json", untraced)]
            bare_name = "untraced"
        taken = bench.race(
            {"retake": test, bare_name: bare},
            9,
            before_each=lambda: bench.run(["sh", "-c", "rm -rf bare && mkdir bare"]),
        )
        ratios.append(taken["retake"].ms / taken[bare_name].ms)
        work = f"{program.title} under `schedule: 0`"
        print_row(work, times(taken), ratios[-1], f"× {bare_name}", "at most", 5)
    median = statistics.median(ratios)
    print_row(f"The median of those {len(ratios)}", "", median, "× bare", "at most", 2.5)
