"""The C library on small and large graphs: beside the program on the same random walk, and on two ranks beside one."""

import json
import math
import subprocess
from pathlib import Path

import common

TIMER = common.PROGRAM.parent / "tests" / "library_benchmark"
WALK = "each_step:\n  x: {first: flat, mean: x(t-1), sd: 0.3}\n  y: {mean: x, sd: 1}\n"


def timed(shape, size, ranks=1):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]
    return json.loads(subprocess.check_output([*launcher, TIMER, shape, str(size)]))


def beside_the_program(steps):
    Path("walk.yaml").write_text(WALK)
    Path("walk.csv").write_text("y\n" + "".join(f"{math.sin(step)!r}\n" for step in range(steps)))
    program, library = common.solve("infer", "walk.yaml", "--data", "walk.csv"), timed("walk", steps)
    assert math.isclose(library["log_evidence"], program["log_evidence"], rel_tol=1e-10)
    common.show(f"walk of {steps}: building", library["building"], "s")
    common.show(f"walk of {steps}: solving", library["solving"], "s", ("hmp infer", program["seconds"]))


def on_two_ranks(shape, size):
    one, two = timed(shape, size), timed(shape, size, ranks=2)
    assert one["log_evidence"] == two["log_evidence"]
    common.show(f"{shape} of {size}, in {one['parts']} parts: one rank", one["solving"], "s")
    common.show(f"{shape} of {size}: two ranks", two["solving"], "s", ("one rank", one["solving"]))


if __name__ == "__main__":
    with common.scratch_folder():
        for steps in 100, 1_000_000:
            beside_the_program(steps)
        for shape, size in ("walk", 1_000_000), ("student", 20_000), ("square", 300), ("ising", 700):
            on_two_ranks(shape, size)
