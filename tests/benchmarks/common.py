"""What the benchmarks share: running hmp and the yardsticks on one core, and printing figures beside each other."""

import contextlib
import csv
import io
import os
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAM = Path(os.environ.get("HMP", HERE.parents[1] / "build" / "hmp")).resolve()
DATA = Path(os.environ["HMP_DATA"]).resolve() if os.environ.get("HMP_DATA") else None
CORES = os.sched_getaffinity(0)
PHASES = ("seconds_read", "seconds_plan", "seconds_solve", "seconds_write")


def use_one_core():
    """Holds this process, and so every peer and thread in it, to one core. Call it before importing a peer."""
    os.sched_setaffinity(0, {max(CORES)})
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@contextlib.contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield Path(folder)


def hmp(*arguments, ranks=1, statuses=(0,)):
    """Runs hmp and returns what it printed."""
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
    done = subprocess.run(
        [*launcher, PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=(lambda: os.sched_setaffinity(0, CORES)) if ranks > 1 else None,
    )
    if done.returncode not in statuses:
        raise RuntimeError(f"hmp {arguments[0]} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def table(result, name):
    return list(csv.DictReader(io.StringIO(hmp("export", result, name))))


def solve(*arguments, ranks=1, repeats=3, statuses=(0,), result="result.h5"):
    """The `run` table of the quickest of some runs, with numbers as floats.

    It also has `seconds`, the sum of the phases, which leaves out mpirun's start, and `wall`, which does not.
    """
    runs = []
    for _ in range(repeats):
        Path(result).unlink(missing_ok=True)
        start = time.perf_counter()
        hmp(*arguments, "-o", result, ranks=ranks, statuses=statuses)
        facts = {"wall": time.perf_counter() - start}
        for row in table(result, "run"):
            facts[row["key"]] = row["value"]
            with contextlib.suppress(ValueError):
                facts[row["key"]] = float(row["value"])
        runs.append(facts | {"seconds": sum(facts[phase] for phase in PHASES)})
    return min(runs, key=lambda facts: facts["seconds"])


def quickest(action, repeats=3):
    """The least time that `action` takes, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def yardstick(name, repeats=3):
    """The best rate of a program in yardsticks/, compiled for this very machine."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, name)
        subprocess.run(["cc", "-O3", "-march=native", HERE / "yardsticks" / f"{name}.c", "-o", program], check=True)
        return max(float(subprocess.check_output(program).split()[0]) for _ in range(repeats))


def show(what, value, unit="", beside=None):
    """Prints a figure and, if `beside` is a (name, value) pair, its ratio to that."""
    ratio = f"{value / beside[1]:10.3g} x {beside[0]}" if beside else ""
    print(f"{what:52} {value:10.3g} {unit:12} {ratio}".rstrip(), flush=True)
