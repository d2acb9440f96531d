"""hmp explain on robots and pose graphs, against runs from which the observation really is left out."""

import shutil

import h5py
import numpy as np
import pytest
from test_explain import belief, divergence, reasons, rerun_without
from test_pose_graphs import spiral, text_of
from test_robots import LANDMARKS, START, Robot, lines, write_job


def vertex(hmp, result, number):
    row = hmp.table(result, "poses")[number]
    x, y, xx, xy, yy = (float(row[key]) for key in ("x", "y", "var_x", "cov_x_y", "var_y"))
    return np.array([x, y]), np.array([[xx, xy], [xy, yy]])


def assert_close(reason, with_all, without, share):
    moved = np.linalg.norm(without[0] - with_all[0])
    assert np.hypot(*(without[0] - [float(reason["x"]), float(reason["y"])])) < share * moved
    assert float(reason["sd"]) == pytest.approx(np.sqrt(np.trace(without[1]) / 2), rel=share)
    assert float(reason["nats"]) == pytest.approx(divergence(with_all, without), rel=2 * share)


def test_a_vertex_owes_most_to_the_loop_closures_whose_loss_changes_it_most(hmp):
    edges = spiral()
    path = hmp.write("a.g2o", text_of(edges))
    hmp("infer", path)
    assert sum(float(row["chi2"]) for row in hmp.table("a.h5", "edges")) == pytest.approx(
        float(hmp.facts("a.h5")["chi2"])
    )
    with_all, without = vertex(hmp, "a.h5", 30), {}
    for line in range(40, len(edges) + 1):
        rerun_without(hmp, {"file": path, "line": line}, "infer", path)
        without[line] = vertex(hmp, "without.h5", 30)
    found = reasons(hmp, "a.h5", "--variable", 30, "--top", 3)
    ranked = sorted(without, key=lambda line: -divergence(with_all, without[line]))
    assert [int(reason["line"]) for reason in found] == ranked[:3]
    for reason in found:
        first, second, _ = edges[int(reason["line"]) - 1]
        assert reason["observation"] == f"{second} was measured from {first}"
        assert_close(reason, with_all, without[int(reason["line"])], 0.05)
    assert 'no vertex "99"' in hmp.refusal("explain", "a.h5", "--variable", 99)


@pytest.mark.parametrize(("sensor", "share"), [("position, sd: 0.02", 0.1), ("range_bearing", 0.5)])
def test_a_robot_owes_most_to_its_few_late_observations(hmp, sensor, share):
    """Sightings with heavy tails are rougher than Gaussian fixes, since a new run weighs the other two afresh."""
    robot = Robot(1)
    rows = list(robot.sightings(LANDMARKS, every=1))
    places = robot.place[800::40] + robot.random.normal(0, 0.02, (3, 2)) @ [1, 1j]
    late = [(*row, place.real, place.imag) for row, place in zip(rows[800::40], places, strict=True)]
    hmp.write("seen.csv", lines(rows[:500], "time,other,range,bearing\n"))
    if "position" in sensor:
        hmp.write("late.csv", lines([(row[0], *row[4:]) for row in late], "time,x,y\n"))
    else:
        hmp.write("late.csv", lines([row[:4] for row in late], "time,other,range,bearing\n"))
    sensors = "sensor: range_bearing, file: seen.csv, agent: 1", f"sensor: {sensor}, file: late.csv, agent: 1"
    command = "track", write_job(hmp, {1: robot}, *sensors), "--at", hmp.write("at.csv", f"time\n{START + 84}\n")
    hmp(*command)
    found = reasons(hmp, "job.h5", "--agent", 1, "--time", START + 84, "--top", 3)
    assert [reason["file"][-8:] for reason in found] == ["late.csv"] * 3
    with_all = belief(hmp, "job.h5", 1, START + 84)
    for reason in found:
        rerun_without(hmp, reason, *command)
        assert_close(reason, with_all, belief(hmp, "without.h5", 1, START + 84), share)
    assert 'no robot "6"' in hmp.refusal("explain", "job.h5", "--agent", 6)


def test_a_result_whose_tangent_is_damaged_or_missing_is_refused(hmp):
    hmp("infer", hmp.write("a.g2o", text_of(spiral())))
    for column, value in [
        ("scopes/variable", 40),
        ("scopes/variable", 1),
        ("groups/factors", 10**6),
        ("groups/rows", 4),
        ("variables/size", 2),
        ("factors/observation", 10**6),
        ("rows/value", -1),
    ]:
        shutil.copy(hmp.folder / "a.h5", hmp.folder / "b.h5")
        with h5py.File(hmp.folder / "b.h5", "r+") as file:
            file[f"tangent_{column}"][0] = value
        assert "damaged" in hmp.refusal("explain", "b.h5", "--variable", 30)
    with h5py.File(hmp.folder / "a.h5", "r+") as file:
        del file["tangent_rows"]
    assert "run the job again" in hmp.refusal("explain", "a.h5", "--variable", 30)
