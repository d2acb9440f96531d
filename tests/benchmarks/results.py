"""How quickly a result of 10^7 states answers `show`, `explain` and a one-agent `export`."""

import sys
from pathlib import Path

from common import hmp, quickest, scratch_folder, show, solve, use_one_core

STATED = ("--noise", 1, "--sd", 5)
SHAPES = {
    "many": (10_000, 1_000, STATED),
    "short": (2_500_000, 4, STATED),
    "long": (1, 10_000_000, STATED),
    "archive": (1, 10_000_000, ()),
    "lag": (100, 100_000, (*STATED, "--lag", 5)),
    "compressed": (10_000, 1_000, (*STATED, "--compress")),
}


def main():
    use_one_core()
    for name in sys.argv[1:] or SHAPES:
        agents, steps, options = SHAPES[name]
        with scratch_folder():
            hmp("simulate", "fleet", "--agents", agents, "--steps", steps, "-o", "fleet.csv")
            facts = solve("track", "fleet.csv", *options, repeats=1)
            show(f"{name}: track", facts["wall"], "s")
            show(f"{name}: result", Path("result.h5").stat().st_size / (agents * steps), "B a state")
            middle = steps // 2
            commands = {
                "show": ("show", "result.h5"),
                "explain": ("explain", "result.h5", "--agent", agents, "--time", middle),
                "export": ("export", "result.h5", "tracks", "--agent", agents, "--from", middle, "--to", middle + 1000),
            }
            for verb, words in commands.items():
                show(f"{name}: {verb}", quickest(lambda words=words: hmp(*words)), "s", ("the limit", 1))


if __name__ == "__main__":
    main()
