"""The UAI competition's models on one core: distance from the published marginals, beside libDAI's best, and time.

usage: competition.py [OPTION OF hmp infer...]    HMP_DATA must name the data folder.
"""

import csv
import math
import statistics
import sys

import common


def hellinger(model):
    """From the published marginals to those of the result, averaged over the variables."""
    found = (float(row["probability"]) for row in common.table("result.h5", "marginals"))
    numbers = iter(model.with_suffix(".uai.MAR").read_text().split()[1:])
    return statistics.mean(
        math.sqrt(sum((float(next(numbers)) ** 0.5 - next(found) ** 0.5) ** 2 for _ in range(int(next(numbers)))) / 2)
        for _ in range(int(next(numbers)))
    )


def main():
    if not common.DATA:
        sys.exit(__doc__)
    common.use_one_core()
    peers = list(csv.DictReader((common.DATA / "uai" / "libdai.csv").read_text().splitlines()))
    distances, runs = [], []
    with common.scratch_folder():
        for peer in peers:
            model = common.DATA / "uai" / f"{peer['instance']}.uai"
            run = common.solve("infer", model, "--evidence", f"{model}.evid", *sys.argv[1:], repeats=1, statuses=(0, 3))
            distances.append(hellinger(model))
            runs.append(run)
            what = f"{model.stem} ({run['method']}, {run['status']}, {run['wall']:.2f} s)"
            common.show(what, distances[-1], beside=("libDAI's best", float(peer["best_hellinger"])))
    best = statistics.mean(float(peer["best_hellinger"]) for peer in peers)
    common.show("mean Hellinger distance", statistics.mean(distances), beside=("libDAI's best", best))
    common.show("slowest model", max(run["wall"] for run in runs), "s")
    common.show("most memory", max(run["peak_memory"] for run in runs) / 1e6, "MB")


if __name__ == "__main__":
    main()
