"""Weak scaling on a cluster that SimGrid simulates: each rank has the same share, however many ranks there are.

Needs libsimgrid-dev, and `cmake --build build --target simulated`. See docs/scaling.md.
"""

import argparse
import contextlib
import math
import subprocess
from pathlib import Path

from common import PROGRAM, scratch_folder, show

SIMULATOR = PROGRAM.parent / "tests" / "benchmarks" / "simulated" / "simulated"
SENDING = "0:5e-7:8e-11"  # a sender is busy for 0.5 microseconds, and then sends 12.5 GB/s
SETTINGS = {
    "network/model": "Constant",
    "network/latency-factor": "1.5e-6",  # in this model, the seconds that any message is under way
    "surf/precision": "1e-9",
    "smpi/host-speed": "1Gf",  # as the hosts have, so computing takes as long as it does here
    "smpi/cpu-threshold": "3e-5",  # shorter bursts are mostly the simulator's own switching between ranks
    "smpi/os": SENDING,
    "smpi/ois": SENDING,
    # Where no algorithm is named, SimGrid has every rank talk to every other. No real MPI does.
    "smpi/allreduce": "rdb",
    "smpi/allgather": "bruck",
    "smpi/allgatherv": "mpich_rdb",
    "smpi/bcast": "binomial_tree",
}
# A rank's share, in variables or bots, and the rounds that are run.
USUAL = {"grid": (10000, 10), "shuffled": (10000, 10), "arena": (64, 48), "fleet": (512, 0)}


def write_xml(name, body):
    doctype = '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
    Path(name).write_text(f'<?xml version="1.0"?>{doctype}<platform version="4.1">{body}</platform>')
    return name


def simulate(asked, ranks):
    """The facts of one run, with numbers as floats."""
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
    command += [str(size), str(asked.parts * ranks), str(rounds), "--log=root.thres:error"]
    command += [f"--cfg={key}:{value}" for key, value in SETTINGS.items()]
    command += [f"--cfg=smpi/simulate-computation:{'yes' if asked.timeline else 'no'}"]
    facts = {}
    for line in subprocess.check_output(command, text=True).splitlines():
        key, value = line.split(" ", 1)
        with contextlib.suppress(ValueError):
            facts[key] = float(value)
    return facts


def figures(facts, is_timeline):
    found = {}
    for phase in "plan", "solve", "write":
        simulated, busiest = 1e3 * facts[f"seconds_{phase}"], 1e3 * facts[f"largest_work_{phase}"]
        found[phase, "ms"] = simulated if is_timeline else simulated + busiest
        found[f"{phase}, busiest rank", "ms"] = busiest
        found[f"{phase}, mean rank", "ms"] = 1e3 * facts[f"mean_work_{phase}"]
    return found | {(f"memory, {rank} rank", "MB"): facts[f"{rank}_allocated"] / 1e6 for rank in ("largest", "mean")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=USUAL)
    parser.add_argument("--ranks", type=int, nargs="+", default=[4, 16, 64, 256, 1024])
    parser.add_argument("--share", type=int, help="variables or bots for each rank")
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--parts", type=int, default=1, help="for each rank")
    parser.add_argument("--timeline", action="store_true", help="simulate computing too; needs a quiet machine")
    asked = parser.parse_args()
    first = None
    for ranks in asked.ranks:
        with scratch_folder():
            found = figures(simulate(asked, ranks), asked.timeline)
        first = first or found
        for key, value in found.items():
            beside = f"{asked.ranks[0]} ranks", first[key]
            show(f"{asked.workload}, {ranks} simulated ranks: {key[0]}", value, key[1], beside if first[key] else None)


if __name__ == "__main__":
    main()
