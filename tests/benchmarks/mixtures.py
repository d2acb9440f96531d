"""The mixture solver: its cost along a track with outliers, and among agents whose labels are often wrong.

Each error is beside that of one Gaussian for each state, and each time beside the same job with its choices known.
"""

from pathlib import Path

import common

common.use_one_core()
import numpy as np  # noqa: E402

JOB = """motion: {{model: random_walk, noise: 0.5}}
agents: agents.csv
observations:
- {{sensor: position, file: {file}, sd: 1{doubt}}}
"""


def write_fixes(name, fixes):
    rows = (f"{agent},{step},{x},{y}\n" for step, at in enumerate(fixes) for agent, (x, y) in enumerate(at))
    Path(name).write_text("agent,time,x,y\n" + "".join(rows))


def error_and_coverage(truth):
    rows = common.table("result.h5", "tracks")
    errors = np.array([[float(row["x"]), float(row["y"])] - truth[int(row["time"]), int(row["agent"])] for row in rows])
    variances = np.array([[float(row["var_x"]), float(row["var_y"])] for row in rows])
    return np.sqrt((errors**2).sum(1).mean()), ((errors**2 / variances).sum(1) < 5.99).mean()


def compare(name, agents, steps, doubt, spoil):
    random = np.random.default_rng(1)
    starts = random.normal(0, 3 * np.sqrt(agents), (agents, 2))
    truth = starts + random.normal(0, 2, (agents, 2)) + np.cumsum(random.normal(0, 0.5, (steps, agents, 2)), 0)
    priors = (f"{agent},0,{x},{y},2\n" for agent, (x, y) in enumerate(starts))
    Path("agents.csv").write_text("agent,time,x,y,sd\n" + "".join(priors))
    clean = truth + random.normal(0, 1, truth.shape)
    write_fixes("clean.csv", clean)
    write_fixes("spoilt.csv", spoil(clean, random))
    Path("clean.yaml").write_text(JOB.format(file="clean.csv", doubt=""))
    Path("spoilt.yaml").write_text(JOB.format(file="spoilt.csv", doubt=", " + doubt))

    known = common.solve("track", "clean.yaml", repeats=1)["seconds"]
    common.solve("track", "spoilt.yaml", "--messages", "gaussian", repeats=1, statuses=(0, 3))
    gaussian_error, gaussian_coverage = error_and_coverage(truth)
    seconds = common.solve("track", "spoilt.yaml", "--messages", "mixture", repeats=1, statuses=(0, 3))["seconds"]
    error, coverage = error_and_coverage(truth)
    fixes = agents * steps
    common.show(f"{name}: time", 1e6 * seconds / fixes, "us a fix", ("choices known", 1e6 * known / fixes))
    common.show(f"{name}: error", error, "m", ("Gaussian", gaussian_error))
    common.show(f"{name}: truth in the 95% ellipse", coverage, "", ("Gaussian", gaussian_coverage))


def with_outliers(fixes, random):
    is_wild = random.random((*fixes.shape[:2], 1)) < 0.1
    return fixes + is_wild * random.normal(0, np.sqrt(30**2 - 1), fixes.shape)


def with_wrong_labels(fixes, random):
    steps, agents, _ = fixes.shape
    shifts = (random.random((steps, agents)) < 0.2) * random.integers(1, agents, (steps, agents))
    return fixes[np.arange(steps)[:, None], (np.arange(agents) + shifts) % agents]


if __name__ == "__main__":
    with common.scratch_folder():
        for length in (10_000, 100_000):
            compare(f"{length} fixes with outliers", 1, length, "outliers: {probability: 0.1, sd: 30}", with_outliers)
        for crowd in (10, 30):
            compare(f"{crowd} agents with wrong labels", crowd, 50, "wrong_identity: 0.2", with_wrong_labels)
