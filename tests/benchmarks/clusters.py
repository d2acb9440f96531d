"""Batches, the standing service, checkpoints, and a campaign of 50 kills. Name some of them to run only those."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from common import HERE, PROGRAM, hmp, scratch_folder, show, solve, table

MODEL = ("--noise", "0.5", "--sd", "3")
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2")


def small_archive():
    hmp("simulate", "fleet", "--agents", 5, "--steps", 100, "-o", "small.csv")
    return Path("small.csv").read_text()


def wait_until(condition):
    start = time.perf_counter()
    while not condition():
        if time.perf_counter() - start > 600:
            raise TimeoutError
        time.sleep(0.002)
    return time.perf_counter() - start


def batch(count=2000):
    """Small files, of which one in a hundred is broken. The peer is a shell loop over `hmp track`."""
    text = small_archive()
    os.mkdir("in")
    for i in range(count):
        Path(f"in/{i}.csv").write_text(text + "a,7,far,0\n" * (i % 100 == 0))
    seconds, working = {}, {}
    for ranks in 1, 2:
        start, date = time.perf_counter(), time.time()
        hmp("batch", "in", "-o", f"out{ranks}", *MODEL, ranks=ranks, statuses=(3,))
        seconds[ranks] = time.perf_counter() - start
        working[ranks] = Path(f"out{ranks}/index.h5").stat().st_mtime - date
    rows = table("out2/index.h5", "files")
    show("results", sum(Path("out2", row["result"]).is_file() for row in rows))
    show("reasons", sum(bool(row["reason"]) for row in rows))
    start = time.perf_counter()
    for i in range(1, 100):
        hmp("track", f"in/{i}.csv", *MODEL)
    loop = (time.perf_counter() - start) / 99
    show("a file on one rank, job and index included", 1e3 * seconds[1] / count, "ms", ("a loop", 1e3 * loop))
    show("two ranks, from the launch to the index", count / working[2], "files/s", ("one rank", count / working[1]))
    show(
        "and with mpirun's pause after a status that is not 0",
        count / seconds[2],
        "files/s",
        ("one rank", count / seconds[1]),
    )
    start = time.perf_counter()
    hmp("batch", "in", "-o", "out1", *MODEL, statuses=(3,))
    show("running it again", time.perf_counter() - start, "s")


def family(process):
    children = [
        int(child) for task in Path(f"/proc/{process}/task").glob("*/children") for child in task.read_text().split()
    ]
    return [process, *children]


def cpu_seconds(processes):
    tasks = [task for process in processes for task in Path(f"/proc/{process}/task").glob("*/schedstat")]
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def resident_megabytes(processes):
    pages = [int(Path(f"/proc/{process}/statm").read_text().split()[1]) for process in processes]
    return max(pages) * os.sysconf("SC_PAGESIZE") / 1e6


def drop(name, text):
    Path(f"in/{name}.csv").write_text(text)
    return wait_until(Path(f"out/{name}.h5").exists)


def service(count=10_000, wave=1000):
    text = small_archive()
    os.mkdir("in")
    with subprocess.Popen([*MPIRUN, PROGRAM, "batch", "--watch", "-q", "in", "-o", "out", *MODEL]) as launcher:
        try:
            drop("first", text)
            ranks = family(launcher.pid)[1:]
            show("the slowest of 5 answers", max(drop(f"early{i}", text) for i in range(5)), "s")
            time.sleep(2)
            before = cpu_seconds(ranks)
            time.sleep(3)
            show("two idle ranks", 100 * (cpu_seconds(ranks) - before) / 3, "% of a core")
            sizes = []
            for first in range(0, count, wave):
                for i in range(first, first + wave):
                    Path(f"in/{i}.csv").write_text(text)
                wait_until(lambda end=first + wave: time.sleep(0.2) or f" {end + 6} done" in hmp("show", "out"))
                sizes.append(resident_megabytes(ranks))
            show(f"the larger rank after {count} jobs", sizes[-1], "MB", (f"after {wave}", sizes[0]))
            for i in range(2 * wave):
                Path(f"in/flood{i}.csv").write_text(text)
            time.sleep(0.3)
            show(f"an answer behind {2 * wave} others", drop("urgent", text), "s")
            wait_until(lambda: time.sleep(0.2) or f" {count + 2 * wave + 7} done" in hmp("show", "out"))
            show("the slowest of 5 answers then", max(drop(f"late{i}", text) for i in range(5)), "s")
        finally:
            launcher.send_signal(signal.SIGUSR1)


def checkpoints():
    """A job of two million states, stopped half way through its solving."""
    hmp("simulate", "fleet", "--agents", 2000, "--steps", 1000, "-o", "fleet.csv")
    hmp("simulate", "grid", "--side", 1000, "-o", "grid.h5")
    for job in ("track", "fleet.csv", *MODEL), ("infer", "grid.h5", "--method", "bp"):
        whole = solve(*job, repeats=2)
        with subprocess.Popen([PROGRAM, *job, "-o", "stopped.h5"], stderr=subprocess.DEVNULL) as process:
            time.sleep(whole["seconds"] - (whole["seconds_solve"] + whole["seconds_write"]) / 2)
            process.send_signal(signal.SIGUSR1)
            stopping = wait_until(lambda: process.poll() is not None)
        size = Path("stopped.h5.checkpoint").stat().st_size
        show(f"{job[0]}: from the signal to the exit", stopping, "s", ("the whole job", whole["wall"]))
        show(f"{job[0]}: the checkpoint", size / 1e6, "MB")
        resuming = time.perf_counter()
        hmp(*job, "-o", "stopped.h5")
        show(f"{job[0]}: the rest", time.perf_counter() - resuming, "s", ("the whole job", whole["wall"]))


def kills(count=50):
    """The campaign of the tests, at full length."""
    words = [
        shutil.which("pytest-3") or "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--junitxml=kills.xml",
        "-ojunit_family=legacy",
        "-k",
        "kill",
    ]
    subprocess.run([*words, HERE.parent / "cli/test_faults.py"], env=os.environ | {"HMP_KILLS": str(count)}, check=True)
    show(f"of {count} kills, those that came before the end", Path("kills.xml").read_text().count('value="True"'))


if __name__ == "__main__":
    for benchmark in batch, service, checkpoints, kills:
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            with scratch_folder():
                benchmark()
