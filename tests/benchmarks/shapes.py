"""Jobs of awkward shapes, each at two sizes: does ten times the input cost more than ten times the time or memory?

Give words to run only the shapes whose names have one of them.
"""

import resource
import sys
from pathlib import Path

import common
import numpy as np

STATED = ("--noise", 0.5, "--sd", 3)
RANDOM = np.random.default_rng(0)


def write_rows(path, header, *columns, formats):
    np.savetxt(path, np.column_stack(columns), fmt=formats, delimiter=",", header=header, comments="")


def fleet(agents, steps, *options):
    common.hmp("simulate", "fleet", "--agents", agents, "--steps", steps, *STATED, "-o", "fleet.csv")
    return "track", "fleet.csv", *options


def ships(rows):
    agent, time = np.arange(rows) % 200, np.arange(rows) // 200 * 10
    place = 0.1 * agent + 1e-5 * time + RANDOM.normal(0, 3e-5, (2, rows))
    write_rows("ships.csv", "mmsi,time,lat,lon", agent, time, *place, formats=["%d", "%d", "%.6f", "%.6f"])
    return "track", "ships.csv"


def offsets(agent, other, time):
    """A linear job in which agent 0 stands still, and everything else is known only by offsets."""
    noise = RANDOM.normal(size=(2, len(agent)))
    write_rows("offsets.csv", "agent,other,time,dx,dy", agent, other, time, *noise, formats=["%d"] * 3 + ["%.3f"] * 2)
    Path("agents.csv").write_text("agent,time,x,y,sd,motion\n0,0,0,0,10,static\n")
    Path("job.yaml").write_text(
        "motion: {model: random_walk, noise: 1}\nagents: agents.csv\n"
        "observations: [{sensor: offset, file: offsets.csv, sd: 1}]\n"
    )
    return "track", "job.yaml"


def beacon(rows):
    return offsets(np.zeros(rows), 1 + np.arange(rows) // 2, np.arange(rows) % 2)


def convoy(rows):
    """Ten agents, each of which sees the one before it at every step."""
    return offsets(np.arange(rows) % 10, 1 + np.arange(rows) % 10, np.arange(rows) // 10)


def pairs(first, second, states):
    """A Markov network with one random table on each pair."""
    count, size = max(second) + 1, states * states
    with Path("pairs.uai").open("w") as file:
        print("MARKOV", count, f"{states} " * count, len(first), sep="\n", file=file)
        file.writelines(f"2 {a} {b}\n" for a, b in zip(first, second, strict=True))
        tables = RANDOM.integers(1, 9, (len(first), size))
        np.savetxt(file, np.column_stack([np.full(len(first), size), tables]), fmt="%d")
    return "infer", "pairs.uai"


def chain(length, states):
    return pairs(range(length), range(1, length + 1), states)


def ladder(rungs):
    ends = np.arange(2 * rungs - 2)
    return pairs([*ends, *ends[::2]], [*(ends + 2), *(ends[::2] + 1)], 3)


def laps(poses):
    """A robot that drives round a circle of 100 poses, and now and then knows a place from the last lap."""
    turn = 2 * np.pi / 100
    with Path("laps.g2o").open("w") as file:
        for i in range(1, poses):
            for start, step in [(i - 1, (1, 0, turn))] + [(i - 100, (0, 0, 0))] * (i >= 100 and i % 5 == 0):
                print("EDGE_SE2", start, i, *RANDOM.normal(step, 0.01), "1e4 0 0 1e4 0 1e4", file=file)
    return "infer", "laps.g2o"


# The name, the larger size, and what writes the input and gives the command.
SHAPES = [
    ("one track, stated", 10**7, lambda n: fleet(1, n, *STATED)),
    ("one track, filtered", 10**6, lambda n: fleet(1, n, *STATED, "--mode", "filter")),
    ("fixes within a lag", 10**5, lambda n: fleet(1, 10**6, *STATED, "--lag", n)),
    ("one track, noise learnt", 10**6, lambda n: fleet(1, n, "--motion", "constant_velocity")),
    ("one track, no options", 10**6, lambda n: fleet(1, n)),
    ("tracks of three, stated", 10**6, lambda n: fleet(n, 3, *STATED)),
    ("tracks of three, no options", 10**6, lambda n: fleet(n, 3)),
    ("fixes of ships, no options", 10**6, ships),
    ("steps between 1,000 fixes", 10**7, lambda n: fleet(10, 100, *STATED, "--step", 1000 / n)),
    ("offsets from one beacon", 10**6, beacon),
    ("offsets along a convoy", 10**6, convoy),
    ("tables round one variable", 10**6, lambda n: pairs([0] * n, range(1, n + 1), 2)),
    ("tables in a chain", 10**6, lambda n: chain(n, 2)),
    ("tables in a ladder", 10**6, lambda n: ladder(n // 3)),
    ("tables of 1,000 by 1,000 states", 20, lambda n: chain(n, 1000)),
    ("poses in laps", 10**5, laps),
]


def cost(command):
    """Processor time and not wall time, since a virtual machine takes unevenly long to hand out fresh pages."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    facts = common.solve(*command, repeats=1)
    return facts | {"user": resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before.ru_utime}


def main(words):
    print(f"{'':42} {'seconds':>8} {'in hmp':>8} {'MB':>8}   against a tenth of the size: in hmp, MB")
    for name, size, write in SHAPES:
        if words and not any(word in name for word in words):
            continue
        small, large = cost(write(size // 10)), cost(write(size))
        figures = f"{large['wall']:8.2f} {large['user']:8.2f} {large['peak_memory'] / 1e6:8.0f}"
        ratios = "".join(f"{large[key] / small[key]:6.1f} x" for key in ("user", "peak_memory"))
        print(f"{size:10,} {name:31} {figures}   {ratios}", flush=True)
    tiny = fleet(3, 10)
    common.show("a tiny job", common.solve(*tiny)["wall"], "s")
    common.show("the same on eight ranks, without mpirun's start", common.solve(*tiny, ranks=8)["seconds"], "s")


if __name__ == "__main__":
    with common.scratch_folder():
        main(sys.argv[1:])
