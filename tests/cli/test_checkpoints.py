"""Stopping and resuming: every long loop, on any ranks, gives the bits of an unbroken run."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import test_detections
import test_pose_graphs
import test_robots
import test_tracking
from conftest import ROOT, wait_until

MODEL = ("--noise", 0.5, "--sd", 3)
RESULT = ("-o", "out.h5")
ALWAYS = ("--checkpoint", 0)
OFTEN = ("--checkpoint", 0.001)  # for loops with very many steps
FACTS = ("log_evidence", "log_map", "chi2", "variables", "factors", "rounds", "effective_samples", "tangles")


def fleet(hmp, agents=12, steps=100):
    hmp("simulate", "fleet", "--agents", agents, "--steps", steps, "-o", "fleet.csv")
    return "track", "fleet.csv"


def ladder(hmp, rungs=60, directed=False):
    """A network in which each variable depends on the two before it."""
    scopes = [range(max(0, v - 2), v + 1) for v in range(rungs)]
    lines = ["BAYES" if directed else "MARKOV", rungs, "2 " * rungs, rungs]
    lines += [" ".join(map(str, (len(scope), *scope))) for scope in scopes]
    for v, scope in enumerate(scopes):
        chances = [(1 + (7 * v + 3 * row) % 9) / 10 for row in range(2 ** (len(scope) - 1))]
        lines.append(f"{2 ** len(scope)} " + " ".join(f"{p} {1 - p:.1f}" for p in chances))
    hmp.write("ladder.uai", "\n".join(map(str, lines)))
    return "infer", "ladder.uai"


def grid(hmp, side=24):
    hmp("simulate", "grid", "--side", side, "--coupling", 0.8, "-o", "grid.h5")
    return "infer", "grid.h5"


def ranging(hmp, agents):
    """Agents that each have fixes with outliers, ranges to a beacon of their own, and a query."""
    steps = [(agent, t) for agent in range(agents) for t in range(24 // agents)]
    hmp.write(
        "fixes.csv", "agent,time,x,y\n" + "".join(f"a{a},{t},{t + 30 * (t % 7 == 3)},{a + t % 3}\n" for a, t in steps)
    )
    hmp.write("ranges.csv", "agent,other,time,range\n" + "".join(f"a{a},b{a},{t},{t + 20}\n" for a, t in steps))
    hmp.write("agents.csv", "agent,time,x,y,sd,motion\n" + "".join(f"b{a},0,-20,{a},0,static\n" for a in range(agents)))
    hmp.write(
        "job.yaml",
        "motion: {model: random_walk, noise: 1}\nagents: agents.csv\n"
        "queries: [{name: near, agent: a0, other: b0, within: 25}]\nobservations:\n"
        "- {sensor: position, file: fixes.csv, sd: 2, outliers: {probability: 0.1, sd: 30}}\n"
        "- {sensor: range, file: ranges.csv, sd: 1}\n",
    )
    return "track", "job.yaml"


def straying(hmp):
    """One track with many outliers, long enough to be cut, so that parts send each other mixtures."""
    rows = "".join(f"a,{t},{t / 9 + 9 * (t % 7 == 3)},{t % 3}\n" for t in range(2100))
    hmp.write("fixes.csv", "agent,time,x,y\n" + rows)
    sensor = "{sensor: position, file: fixes.csv, sd: 2, outliers: {probability: 0.1, sd: 30}}"
    hmp.write("job.yaml", f"motion: {{model: random_walk, noise: 1}}\nobservations: [{sensor}]\n")
    return "track", "job.yaml"


def crowd(hmp):
    """Bots among walls, with two kinds of motion, silence, fixes that may be outliers, and a query."""
    hmp("simulate", "arena", "--agents", 12, "--steps", 20, "-o", ".")
    heading, *rows = (hmp.folder / "agents.csv").read_text().splitlines()
    motions = [f"{row},{'constant_velocity' if row.startswith('dark') else 'random_walk'}" for row in rows]
    hmp.write("agents.csv", "\n".join([heading + ",motion", *motions]))
    job = (hmp.folder / "job.yaml").read_text()
    assert "fixes.csv," in job
    job = job.replace("fixes.csv,", "fixes.csv, outliers: {probability: 0.1, sd: 30},")
    hmp.write("job.yaml", job + "queries: [{name: near, agent: full0, other: dark8, within: 40}]\n")
    return "track", "job.yaml", "--parts", 4, "--rounds", 480


def series(hmp, example, lengths):
    """An example model, with sequences of these lengths, in which its last variable is observed with gaps."""
    model = (ROOT / f"jobs/examples/{example}.yaml").read_text().split("observed:")[0].replace("step: year\n", "")
    model = model.replace("given: rain(t-1)", "given: rain(t-1)\n    learn: table")
    column, values = {"umbrella": ("umbrella", ["yes", "no"]), "local-level": ("volume", [900, 1000, 1300])}.get(
        example, ("quote", [10, 10.2, 13])
    )
    draw = np.random.default_rng(0)
    rows = [f"{s},{value}\n" for s, length in enumerate(lengths) for value in draw.choice([*values, ""], length)]
    hmp.write("data.csv", f"sequence,{column}\n" + "".join(rows))
    return "infer", hmp.write("model.yaml", model), "--data", "data.csv"


def robots(hmp):
    test_robots.write_folder(hmp, {1: test_robots.Robot(1), 2: test_robots.Robot(2)})
    return "track", "run"


def radar(hmp):
    hmp.write("radar.csv", "time,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in test_detections.detections(1)))
    return "track", "radar.csv", "--anonymous"


def poses(hmp):
    edges = test_pose_graphs.spiral(60)
    wrong = [(i, i + 30, np.array([1.0, 2, 1])) for i in (0, 9)]  # so that it takes many steps
    return "infer", hmp.write("a.g2o", test_pose_graphs.text_of(edges + wrong))


def round_a_beacon(hmp):
    return "track", test_tracking.round_a_beacon(hmp, 200, 40), "--mode", "filter"


JOBS = {
    "filter with a beacon": round_a_beacon,
    "filter of one part": lambda hmp: (*fleet(hmp, 2, 5000), *MODEL, "--mode", "filter", "--parts", 1),
    "lag": lambda hmp: (*fleet(hmp, 16, 3500), *MODEL, "--lag", 0.5),
    "lag with learnt noise": lambda hmp: (*fleet(hmp, 2, 30), "--motion", "random_walk", "--sd", 3, "--lag", 5),
    "hybrid lag": lambda hmp: (*ranging(hmp, 1), "--lag", 1, "--messages", "gaussian"),
    "discrete sequences": lambda hmp: series(hmp, "umbrella", [9000, 3, 700, 10000]),
    "discrete lag": lambda hmp: (*series(hmp, "umbrella", [9000, 9000]), "--lag", 3, *OFTEN),
    "linear sequences": lambda hmp: series(hmp, "local-level", [5, 40000, 2100]),
    "switching sequences": lambda hmp: (*series(hmp, "switching", [6] * 12), "--task", "map"),
    "robots": robots,
    "pose graph": poses,
    "detections": radar,
    "gbp": lambda hmp: (*grid(hmp, 7), "--method", "gbp", "--cluster-limit", 16),
    "edbp map": lambda hmp: (*grid(hmp, 7), "--method", "edbp", "--task", "map", "--cluster-limit", 16),
    "enumeration": lambda hmp: (*ladder(hmp, 18), "--method", "enumerate"),
    "crowd": crowd,
    "crowd filter": lambda hmp: (*crowd(hmp), "--mode", "filter"),
    "separate tracks": lambda hmp: (*fleet(hmp), *MODEL, "--parts", 6),
    "one long track": lambda hmp: (*fleet(hmp, 1, 2000), *MODEL, "--parts", 6),
    "learnt noise": lambda hmp: (*fleet(hmp, 2), "--motion", "constant_velocity", "--sd", 3, "--parts", 2),
    "default model": lambda hmp: (*fleet(hmp, 3), "--parts", 24),
    "default filter": lambda hmp: (*fleet(hmp, 3), "--mode", "filter"),
    "junction tree": lambda hmp: (*ladder(hmp), "--parts", 6),
    "sliced exact": lambda hmp: (*grid(hmp, 8), "--method", "exact", "--parts", 4),
    "loopy": lambda hmp: (*grid(hmp), "--method", "bp", "--parts", 5),
    "weighting": lambda hmp: (*ladder(hmp, 9, True), "--method", "weighting", "--samples", 40000, "--set", "5=1"),
    "gibbs": lambda hmp: (*ladder(hmp, 9), "--method", "gibbs", "--samples", 3e5, *OFTEN),
    "hybrid parts": lambda hmp: (*ranging(hmp, 4), "--parts", 4, "--messages", "gaussian"),
    "hybrid rounds": lambda hmp: (*ranging(hmp, 1), "--parts", 4),
    "hybrid exchange": lambda hmp: (*straying(hmp), "--parts", 40),
}

ON_MORE_RANKS = (
    "lag",
    "discrete sequences",
    "crowd",
    "crowd filter",
    "one long track",
    "default model",
    "loopy",
    "hybrid rounds",
    "hybrid exchange",
)


def answer(hmp, result="out.h5"):
    facts = hmp.facts(result)
    return hmp.bits(result), {key: facts.get(key) for key in FACTS}


def edition(hmp):
    try:
        return (hmp.folder / "out.h5.checkpoint").stat().st_mtime_ns
    except FileNotFoundError:
        return None


def leftovers(hmp):
    return sorted(path.name for path in hmp.folder.iterdir() if "checkpoint" in path.name or "hmp-" in path.name)


def record_checkpoints(hmp, job):
    """Runs the job to its end, and returns the files of the checkpoints that it was seen to pass."""
    seen, last = [], None
    with hmp.started(job[0], *ALWAYS, *job[1:], *RESULT, "--quiet") as process:
        while process.poll() is None:
            if edition(hmp) not in (last, None):
                process.send_signal(signal.SIGSTOP)
                if process.returncode is None:
                    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                if last := edition(hmp):
                    seen.append({path: path.read_bytes() for path in hmp.folder.glob("out.h5.checkpoint*")})
                process.send_signal(signal.SIGCONT)
            time.sleep(0.0005)
    assert process.returncode == 0
    return seen


def put_back(files):
    for path, content in files.items():
        path.write_bytes(content)


def stop_midway(hmp, job, ranks=1, stop=signal.SIGUSR1, saves=2):
    with hmp.started(*job, *RESULT, *ALWAYS, ranks=ranks, stderr=subprocess.PIPE) as process:
        for _ in range(saves):
            last = edition(hmp)
            wait_until(lambda last=last: edition(hmp) != last)
        process.send_signal(stop)
        assert process.wait(60) == 75
        assert process.stderr.read().count("hmp: stopped at the checkpoint out.h5.checkpoint") == 1


@pytest.mark.parametrize("kind", JOBS)
def test_a_run_resumes_from_anywhere(hmp, kind):
    job = JOBS[kind](hmp)
    hmp(*job, "-o", "unbroken.h5")
    expected = answer(hmp, "unbroken.h5")
    seen = wait_until(lambda: record_checkpoints(hmp, job))  # a short run can slip by unseen
    assert answer(hmp) == expected
    middle = (seen[len(seen) * 3 // 5], 3 if kind in ON_MORE_RANKS else 1)
    for files, ranks in (seen[len(seen) // 4], 1), middle, (seen[len(seen) * 9 // 10], 1):
        put_back(files)
        assert "Resuming" in hmp(*job, *RESULT, ranks=ranks).stderr
        assert answer(hmp) == expected
        assert leftovers(hmp) == []


@pytest.mark.parametrize(("example", "lengths"), [("umbrella", [9000, 2100]), ("local-level", [2100, 2100])])
def test_learning_resumes(hmp, example, lengths):
    job = ("learn", *series(hmp, example, lengths)[1:], "--rounds", 12)
    expected = hmp(*job, "-o", "unbroken.yaml", status=3).stdout
    checkpoint = hmp.folder / "fitted.yaml.checkpoint"
    with hmp.started(*job, "-o", "fitted.yaml", *ALWAYS) as process:
        editions = set()
        wait_until(lambda: checkpoint.exists() and (editions.add(checkpoint.stat().st_mtime_ns) or len(editions) > 3))
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    done = hmp(*job, "-o", "fitted.yaml", status=3)
    assert "Resuming" in done.stderr
    assert done.stdout == expected
    assert (hmp.folder / "fitted.yaml").read_text() == (hmp.folder / "unbroken.yaml").read_text()
    assert leftovers(hmp) == []


@pytest.mark.parametrize("kind", ["tracks", "gibbs"])
def test_a_relay_of_stops_on_different_ranks(hmp, kind):
    if kind == "tracks":
        job = (*fleet(hmp, 300, 20), *MODEL, "--parts", 150)
    else:
        job = (*ladder(hmp, 5), "--method", "gibbs", "--samples", 1e6)
    hmp(*job, "-o", "unbroken.h5")
    for ranks, stop in (3, signal.SIGUSR1), (1, signal.SIGTERM), (2, signal.SIGUSR1):
        stop_midway(hmp, job, ranks, stop)
        assert not (hmp.folder / "out.h5").exists()
        assert not list(hmp.folder.glob(".hmp-*"))
    assert "Resuming" in hmp(*job, *RESULT).stderr
    assert answer(hmp) == answer(hmp, "unbroken.h5")


def flip(path, share):
    content = bytearray(path.read_bytes())
    content[int(len(content) * share)] ^= 1
    path.write_bytes(content)


def test_only_a_sound_checkpoint_of_this_job_is_used(hmp):
    job = (*fleet(hmp, 60, 100), *MODEL, "--parts", 20)
    files = wait_until(lambda: record_checkpoints(hmp, job))[-1]
    expected = answer(hmp)
    checkpoint, rows = sorted(files)

    def verdict(harm, *options):
        put_back(files)
        harm()
        (note,) = [line for line in hmp(*job, *RESULT, *options).stderr.splitlines() if "checkpoint" in line]
        assert leftovers(hmp) == []
        assert answer(hmp) == expected
        return note

    for share in 0, 0.5, 0.99:
        assert "is damaged" in verdict(lambda share=share: flip(checkpoint, share))
    assert "is damaged" in verdict(lambda: os.truncate(checkpoint, 100))
    assert "finished rows" in verdict(rows.unlink)
    assert "finished rows" in verdict(lambda: rows.write_bytes(bytes(rows.stat().st_size)))
    assert "other options" in verdict(lambda: None, "--seed", 5)
    archive = hmp.folder / "fleet.csv"
    assert "Resuming" in verdict(lambda: os.replace(shutil.copy(archive, hmp.folder / "copy"), archive))
    assert "other inputs" in verdict(lambda: archive.write_text(archive.read_text() + "\n"))


def test_short_turns_add_up(hmp):
    """No turn has time for more than a few parts, so the job ends only if none is lost or redone."""
    parts = 150  # enough to outlast the first turn even where saving costs nothing
    job = (*fleet(hmp, 2 * parts, 20), *MODEL, "--parts", parts)
    for turn in itertools.count():
        assert turn < parts + 5
        with hmp.started(*job, *RESULT, *ALWAYS, "--quiet") as process:
            for _ in range(2):
                last = edition(hmp)
                wait_until(lambda last=last: edition(hmp) != last or process.poll() is not None)
            process.send_signal(signal.SIGUSR1)
            if process.wait(60) != 75:
                break
    assert process.returncode == 0
    assert turn > 0
    hmp(*job, "-o", "unbroken.h5")
    assert answer(hmp) == answer(hmp, "unbroken.h5")


def test_reading_stops_promptly(hmp):
    rows = (f"a,{t},0,0\n" * 10_000 for t in itertools.count())
    with hmp.started("track", "/dev/stdin", *MODEL, stdin=subprocess.PIPE, bufsize=1) as process:
        process.stdin.write("agent,time,x,y\n" + next(rows) * 20)
        process.send_signal(signal.SIGUSR1)
        with pytest.raises(BrokenPipeError):
            process.stdin.writelines(itertools.islice(rows, 1000))
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()
        assert process.wait() == 75
    assert os.listdir(hmp.folder) == []
