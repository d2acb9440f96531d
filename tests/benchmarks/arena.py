"""Crowds: accuracy and honesty, the cost of more agents, pruning, and two ranks. Name sections to run only those."""

import csv
import io
import random
import sys
from pathlib import Path

import common

FAST = ("--rounds", 600)
KINDS = ("full", "detector", "dark", "target")
FLOOR = dict(zip(KINDS, (4.9, 7.6, 10, 7.9), strict=True))  # on the reference arena: MCMC that starts at the truth


def simulate(*options):
    folder = Path("_".join(map(str, ("arena", *options))))
    if not folder.exists():
        common.hmp("simulate", "arena", *options, "-o", folder)
    return folder


def track(folder, *options, ranks=1):
    """The facts of the run, and the scores overall and by kind."""
    facts = common.solve("track", folder / "job.yaml", *options, ranks=ranks, repeats=1)
    rows = csv.DictReader(io.StringIO(common.hmp("score", "result.h5", "--truth", folder / "truth.csv")))
    return facts, {row["name"]: (float(row["rmse"]), float(row["coverage"])) for row in rows if row["scope"] != "agent"}


def fixes_alone(folder):
    """The scores of a Kalman smoother, which knows nothing of contacts or walls."""
    lines = (folder / "job.yaml").read_text().splitlines()
    alone = Path("alone")
    alone.mkdir(exist_ok=True)
    (alone / "job.yaml").write_text("\n".join(line for line in lines if "proximity" not in line and "map:" not in line))
    for name in ("agents.csv", "fixes.csv", "truth.csv"):
        (alone / name).write_bytes((folder / name).read_bytes())
    return track(alone)[1]


def show_accuracy(title, folder, *options, floor=None):
    facts, scores = track(folder, *options)
    name, beside = ("floor", floor) if floor else ("Kalman", {k: v[0] for k, v in fixes_alone(folder).items()})
    common.show(f"{title}: time", facts["seconds"], "s")
    for kind in KINDS:
        rmse, coverage = scores[kind]
        common.show(f"  {kind}: RMSE, with coverage {coverage:.3f}", rmse, "m", (name, beside[kind]))


def accuracy():
    reference = common.DATA and common.DATA.parent / "arena"
    if reference and reference.exists():
        show_accuracy("reference arena", reference, floor=FLOOR)
        show_accuracy("reference arena, fast", reference, *FAST, floor=FLOOR)
    for seed in range(1, 6):
        show_accuracy(f"seed {seed}", simulate("--seed", seed))
    show_accuracy("seed 1, filtered", simulate("--seed", 1), "--mode", "filter")


def models():
    for options in (("--area", 200), ("--noise", 0.5, "--sd", 1), ("--noise", 4), ("--range", 4), ("--range", 25)):
        show_accuracy(" ".join(map(str, options)), simulate("--steps", 150, *options))


def scaling():
    for agents, options in ((1000, ()), (10000, FAST)):
        few, many = (track(simulate("--agents", count), *options)[0] for count in (100, agents))
        title = f"{agents} agents{', fast' if options else ''}"
        for key, scale, unit in (("seconds", 1e6, "us"), ("peak_memory", 1, "bytes")):
            each, each_of_few = (scale * facts[key] / facts["variables"] for facts in (many, few))
            common.show(f"{title}: {key} for each state", each, unit, ("100 agents", each_of_few))


def pruning():
    options = (simulate("--agents", 200), "--parts", 8, *FAST)
    (pruned, scores), (whole, whole_scores) = track(*options), track(*options, "--prune", 0)
    for key in ("messages", "bytes_sent", "seconds"):
        common.show(f"--prune 0: {key}", whole[key], beside=("default", pruned[key]))
    common.show("default: RMSE", scores[""][0], "m", ("--prune 0", whole_scores[""][0]))
    for title, facts in (("default", pruned), ("--prune 0", whole)):
        always = facts["bytes_sent"] + facts["bytes_unsent"]
        common.show(f"{title}: bytes_sent", facts["bytes_sent"], beside=("sending what has not changed", always))


def lag():
    peaks = []
    for steps in (1000, 10000):
        folder = simulate("--steps", steps)
        for name in ("fixes.csv", "contacts.csv"):
            header, *rows = Path(folder, name).read_text().splitlines(keepends=True)
            random.Random(0).shuffle(rows)
            Path(folder, name).write_text("".join([header, *rows]))
        peaks.append(common.solve("track", Path(folder, "job.yaml"), "--lag", 30, *FAST, repeats=1, statuses=(0, 3)))
    print("statuses:", *(facts["status"] for facts in peaks))
    common.show(
        "--lag 30, 10,000 steps, shuffled: peak memory",
        peaks[1]["peak_memory"] / 1e6,
        "MB",
        ("1,000 steps", peaks[0]["peak_memory"] / 1e6),
    )


def ranks():
    one, two = (track(simulate("--agents", 1000), *FAST, ranks=count)[0]["seconds"] for count in (1, 2))
    common.show("1000 agents, fast: one rank", one, "s", ("two ranks", two))


if __name__ == "__main__":
    common.use_one_core()
    with common.scratch_folder():
        for section in (accuracy, models, scaling, pruning, lag, ranks):
            if section.__name__ in sys.argv or len(sys.argv) == 1:
                section()
