"""Weak scaling on a cluster that SimGrid simulates: each rank has the same share, however many ranks there are.

Needs libsimgrid-dev, and `cmake --build build --target simulated`. See docs/scaling.md.
"""

import argparse
import contextlib
import math
import os
import subprocess
from pathlib import Path

import numpy as np
from common import PROGRAM, scratch_folder, show

SIMULATOR = PROGRAM.parent / "tests" / "benchmarks" / "simulated" / "simulated"
# Times are powers of two, because SimGrid's constant model loses a message whose time does not count down exactly.
# A sender is busy for 0.5 microseconds, and then sends 8.6 GB/s. Up to 256 kB that is rounded up to whole ticks,
# so that many messages end together: each distinct moment costs SimGrid a pass over all that are under way.
TICK, PAGE, PAGES = 2**-21, 4096, 64
SENDING = ";".join(
    [f"{page * PAGE}:{(page + 2) * TICK!r}:0" for page in range(PAGES)] + [f"{PAGES * PAGE}:{TICK!r}:{TICK / PAGE!r}"]
)
SETTINGS = {
    "network/model": "Constant",
    "network/latency-factor": 2**-19,  # the 1.9 microseconds that any message is then under way
    "surf/precision": 1e-12,
    "smpi/simulate-computation": "no",  # it is timed apart: at each round, all would wait for this machine's hiccups
    "smpi/wtime": 0,
    "smpi/send-is-detached-thresh": 0,  # SimGrid searches a list of all detached sends for each one
    "smpi/os": SENDING,
    "smpi/ois": SENDING,
    # Where no algorithm is named, SimGrid has every rank talk to every other. No real MPI does.
    "smpi/allreduce": "rdb",
    "smpi/allgather": "bruck",
    "smpi/allgatherv": "mpich_rdb",
    "smpi/bcast": "binomial_tree",
}
# The ranks share one heap with SimGrid. Left alone, glibc tidies up after them all at the cost of whichever is running.
ALLOCATOR = {"GLIBC_TUNABLES": f"glibc.malloc.mxfast=0:glibc.malloc.trim_threshold={2**34}"}
# A rank's share, in variables or bots, and the rounds that are run.
USUAL = {"grid": (10000, 10), "shuffled": (10000, 10), "arena": (64, 48), "fleet": (512, 0)}


def write_xml(name, body):
    doctype = '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
    Path(name).write_text(f'<?xml version="1.0"?>{doctype}<platform version="4.1">{body}</platform>')
    return name


def simulate(asked, ranks):
    """The facts of one run, with numbers as floats, and each rank's bytes and seconds in each phase."""
    workload, (share, rounds) = asked.workload, USUAL[asked.workload]
    share, rounds = asked.share or share, asked.rounds or rounds
    hosts = "".join(f'<host id="n{rank}" speed="1Gf"/>' for rank in range(ranks))
    cluster = f'<zone id="cluster" routing="None">{hosts}</zone>'
    actors = "".join(
        f'<actor host="n{rank}" function="rank"><prop id="instance_id" value="rank"/>'
        f'<prop id="rank" value="{rank}"/></actor>'
        for rank in range(ranks)
    )
    size = math.isqrt(share * ranks) if workload in ("grid", "shuffled") else share * ranks
    command = [SIMULATOR, write_xml("platform.xml", cluster), write_xml("deployment.xml", actors), workload]
    command += [str(size), str(asked.steps), str(asked.parts * ranks), str(rounds), "--log=root.thres:error"]
    command += [f"--cfg={key}:{value}" for key, value in SETTINGS.items()]
    facts, usage = {}, [None] * ranks
    for line in subprocess.check_output(command, text=True, env=os.environ | ALLOCATOR).splitlines():
        key, value = line.split(" ", 1)
        if key == "rank":
            rank, *figures = value.split()
            usage[int(rank)] = [float(figure) for figure in figures]
        with contextlib.suppress(ValueError):
            facts[key] = float(value)
    return facts, usage


def figures(runs):
    """A rank does the same work in every run, so whatever it takes beyond its quickest is this machine's doing."""
    facts, usage = runs[0][0], np.min([usage for _, usage in runs], axis=0)
    found = {}
    for column, phase in enumerate(("plan", "solve", "write"), 1):
        network, work = 1e3 * facts[f"seconds_{phase}"], 1e3 * usage[:, column]
        found[phase, "ms"] = network + work.max()
        found[f"{phase}, network", "ms"] = network
        found[f"{phase}, busiest rank", "ms"] = work.max()
        found[f"{phase}, mean rank", "ms"] = work.mean()
    found["memory, largest rank", "MB"] = usage[:, 0].max() / 1e6
    found["memory, mean rank", "MB"] = usage[:, 0].mean() / 1e6
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=USUAL)
    parser.add_argument("--ranks", type=int, nargs="+", default=[4, 16, 64, 256, 1024])
    parser.add_argument("--share", type=int, help="variables or bots for each rank")
    parser.add_argument("--steps", type=int, default=32, help="of each bot")
    parser.add_argument("--repeats", type=int, default=1, help="each rank's quickest time counts")
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--parts", type=int, default=1, help="for each rank")
    asked = parser.parse_args()
    first = None
    for ranks in asked.ranks:
        with scratch_folder():
            found = figures([simulate(asked, ranks) for _ in range(asked.repeats)])
        first = first or found
        for key, value in found.items():
            beside = f"{asked.ranks[0]} ranks", first[key]
            show(f"{asked.workload}, {ranks} simulated ranks: {key[0]}", value, key[1], beside if first[key] else None)


if __name__ == "__main__":
    main()
