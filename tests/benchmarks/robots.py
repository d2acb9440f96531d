"""Pose graphs beside GTSAM, and robots beside their ground truth, on the files in HMP_DATA."""

import contextlib
import resource
import time

import common

common.use_one_core()

import gtsam  # noqa: E402
import numpy as np  # noqa: E402

PLAZA = """
agents: {0}/Plaza1_beacons.csv
observations:
  - {{sensor: odometry, file: {0}/Plaza1_DR.txt, agent: 2, columns: {{time: 1, distance: 2, turn: 3}}}}
  - {{sensor: range, file: {0}/Plaza1_TD.txt, columns: {{time: 1, agent: 2, other: 3, range: 4}}}}
"""


def timed(*arguments):
    """The CPU seconds of one run of hmp, from its start to its written result."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    common.hmp(*arguments, "-o", "result.h5")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def with_gtsam(path):
    """Reads, starts by LAGO, runs Gauss-Newton and finds every covariance. Returns CPU seconds, χ² and variances."""
    start = time.process_time()
    graph, guess = gtsam.readG2o(str(path), False)
    graph.add(gtsam.PriorFactorPose2(0, gtsam.Pose2(), gtsam.noiseModel.Isotropic.Sigma(3, 1e-6)))
    with contextlib.suppress(ValueError):  # it takes only diagonal noises
        guess = gtsam.lago.initialize(graph)
    poses = gtsam.GaussNewtonOptimizer(graph, guess).optimize()
    marginals = gtsam.Marginals(graph, poses)
    covariances = [marginals.marginalCovariance(key) for key in sorted(poses.keys())]
    seconds = time.process_time() - start
    return seconds, 2 * graph.error(poses), np.array([each[0, 0] + each[1, 1] for each in covariances])


def pose_graph(path):
    ours = min(timed("infer", path) for _ in range(3))
    theirs, chi2, variances = min((with_gtsam(path) for _ in range(2)), key=lambda run: run[0])
    facts = {row["key"]: row["value"] for row in common.table("result.h5", "run")}
    found = np.array([float(row["var_x"]) + float(row["var_y"]) for row in common.table("result.h5", "poses")])
    common.show(f"{path.stem}: CPU time", ours, "s", ("GTSAM", theirs))
    print(f"{path.stem}: chi2 {float(facts['chi2']):.3f} (GTSAM, by its own error: {chi2:.3f})")
    common.show(f"{path.stem}: median gap to GTSAM's variances", 100 * np.median(abs(found / variances - 1)), "%")


def robots(name, job, truths):
    """`truths` has rows of time, x and y for each agent."""
    with open("at.csv", "w") as file:
        file.write("agent,time\n")
        file.writelines(f"{agent},{row[0]:.4f}\n" for agent, truth in truths.items() for row in truth)
    seconds = timed("track", job, "--at", "at.csv")
    rows = {(row["agent"], f"{float(row['time']):.4f}"): row for row in common.table("result.h5", "tracks")}
    found = [rows[agent, f"{row[0]:.4f}"] for agent, truth in truths.items() for row in truth]
    x, y, xx, yy, xy = (np.array([float(row[key]) for row in found]) for key in ("x", "y", "var_x", "var_y", "cov_x_y"))
    dx, dy = np.array([x, y]) - np.concatenate(list(truths.values()))[:, 1:3].T
    distance = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / (xx * yy - xy**2)
    common.show(f"{name}: RMSE", np.sqrt(np.mean(dx**2 + dy**2)), "m")
    common.show(f"{name}: coverage of the 95% ellipse", np.mean(distance < 5.991))
    common.show(f"{name}: CPU time", seconds, "s")


def main(folder):
    for path in sorted((common.DATA / "g2o").iterdir()):
        pose_graph(path)
    for run in sorted((common.DATA / "mrclam").iterdir()):
        robots(run.name, run, {path.name[5]: np.loadtxt(path)[::20] for path in sorted(run.glob("Robot*_Ground*"))})
    (folder / "plaza.yaml").write_text(PLAZA.format(common.DATA / "range"))
    truth = np.loadtxt(common.DATA / "range" / "Plaza1_truth.csv", delimiter=",", skiprows=1)
    robots("Plaza1", "plaza.yaml", {"2": truth})


if __name__ == "__main__":
    with common.scratch_folder() as scratch:
        main(scratch)
