"""Detections with no identity: simulated points and boxes, and the MOTChallenge formats."""

import numpy as np
import pytest

SCANS = 120


def crossing_paths():
    """[object][scan][axis], NaN outside its life. The first two cross, and the last lives only in the middle."""
    time = np.arange(SCANS)[:, None]
    paths = np.array([[100, 100] + time * [6, 5], [100, 700] + time * [6, -5], [900, 200] + time * [-2, 4]], float)
    paths[2, :30] = paths[2, 100:] = np.nan
    return paths


def detections(clutter):
    """Rows of scan, x, y. The first object is hidden for twelve scans."""
    draw = np.random.default_rng(0)
    rows = []
    for scan, places in enumerate(crossing_paths().swapaxes(0, 1)):
        seen = [p for n, p in enumerate(places) if draw.random() < 0.9 and not (n == 0 and 20 <= scan < 32)]
        rows += [(scan, *draw.normal(place, 2)) for place in seen if not np.isnan(place[0])]
        rows += [(scan, *draw.uniform(0, 1000, 2)) for _ in range(draw.poisson(clutter))]
    return rows


def assert_follows_the_paths(tracks):
    """`tracks` has the rows scan, x, y of each track."""
    assert len(tracks) == 3
    for path in crossing_paths():
        errors = {key: np.hypot(*(rows[:, 1:] - path[rows[:, 0].astype(int)]).T) for key, rows in tracks.items()}
        best = max(errors.values(), key=lambda error: (error < 5).sum())
        assert (best < 5).sum() >= 0.95 * np.isfinite(path[:, 0]).sum()
        assert (best < 5).mean() >= 0.95


def test_points_are_tracked_through_clutter_misses_and_a_crossing(hmp):
    hmp.write("radar.csv", "time,x,y\n" + "".join(f"{2 * t},{x},{y}\n" for t, x, y in detections(clutter=3)))
    hmp("track", "radar.csv", "--anonymous", "-o", "one.h5")
    rows = hmp.table("one.h5", "tracks")
    values = np.array([[float(row["time"]) / 2, float(row["x"]), float(row["y"])] for row in rows])
    agents = np.array([row["agent"] for row in rows])
    assert_follows_the_paths({agent: values[agents == agent] for agent in set(agents)})
    assert np.median([float(row["vx"]) for row in rows]) == pytest.approx(3, abs=0.2)
    assert float(
        next(r["value"] for r in hmp.table("one.h5", "model") if r["key"] == "clutter_per_scan")
    ) == pytest.approx(3, rel=0.2)
    assert all((row["agent"] == "") == (float(row["outlier"]) > 0.5) for row in hmp.table("one.h5", "residuals"))

    hmp("track", hmp.write("job.yaml", "observations: {sensor: detection, file: radar.csv}"), "-o", "two.h5", ranks=2)
    assert hmp.table("two.h5", "tracks") == rows


def test_boxes_go_from_and_to_the_mot_format(hmp):
    draw = np.random.default_rng(1)
    boxes = [(t + 1, x, y, *draw.normal([30, 80], 1)) for t, x, y in detections(clutter=1)]
    hmp.write("det.txt", "".join(f"{t},-1,{x - w / 2},{y - h / 2},{w},{h},1,-1,-1,-1\n" for t, x, y, w, h in boxes))
    hmp("track", "det.txt")
    rows = np.loadtxt(hmp("export", "det.h5", "tracks", "--format", "mot").stdout.splitlines(), delimiter=",")
    np.testing.assert_allclose(rows[:, 4:6], np.broadcast_to([30, 80], (len(rows), 2)), rtol=0.05)
    centres = np.column_stack([rows[:, 0] - 1, rows[:, 2:4] + rows[:, 4:6] / 2])
    assert_follows_the_paths({number: centres[rows[:, 1] == number] for number in set(rows[:, 1])})
    assert "is for tracks of boxes" in hmp.refusal("export", "det.h5", "agents", "--format", "mot")


def test_a_single_detection_is_no_trouble(hmp):
    hmp("track", hmp.write("det.txt", "1,-1,5,5,10,20,0.9,-1,-1,-1\n"))
    assert len(hmp.table("det.h5", "residuals")) == 1


def test_what_detections_cannot_take_is_refused(hmp):
    hmp.write("det.txt", "1,-1,5,5,10,20,0.9,-1,-1,-1\n2,-1,5,5,0,20,0.9,-1,-1,-1\n")
    assert "det.txt, line 2: a box needs a width" in hmp.refusal("track", "det.txt")
    assert "take no" in hmp.refusal("track", "det.txt", "--step", 1)


def test_a_few_objects_are_found_among_a_hundred_false_detections_a_scan(hmp):
    hmp.write("radar.csv", "time,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in detections(clutter=100)))
    hmp("track", "radar.csv", "--anonymous")
    found = [(int(row["time"]), float(row["x"]), float(row["y"])) for row in hmp.table("radar.h5", "tracks")]
    paths = crossing_paths()
    hits = sum(np.nanmin(np.hypot(*(paths[:, scan] - (x, y)).T)) < 8 for scan, x, y in found)
    assert hits > 0.9 * max(len(found), np.isfinite(paths[..., 0]).sum())


def test_clutter_alone_gives_no_track(hmp):
    draw = np.random.default_rng(0)
    rows = [(scan, *draw.uniform(0, 1000, 2)) for scan in range(60) for _ in range(100)]
    hmp("track", hmp.write("radar.csv", "time,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in rows)), "--anonymous")
    assert hmp.table("radar.h5", "agents") == []


def test_objects_that_are_often_missed_in_heavy_clutter_are_followed(hmp):
    draw = np.random.default_rng(3)
    paths = draw.uniform(0, 1000, (8, 2)) + np.arange(100)[:, None, None] * draw.normal(0, 5, (8, 2))
    rows = [(scan, *draw.normal(p, 3)) for scan, places in enumerate(paths) for p in places if draw.random() < 0.6]
    rows += [(scan, *draw.uniform(0, 1000, 2)) for scan in range(100) for _ in range(draw.poisson(10))]
    hmp("track", hmp.write("radar.csv", "time,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in rows)), "--anonymous")
    found = [(int(row["time"]), float(row["x"]), float(row["y"])) for row in hmp.table("radar.h5", "tracks")]
    assert sum(np.hypot(*(paths[scan] - (x, y)).T).min() < 15 for scan, x, y in found) > 0.9 * 800


@pytest.mark.parametrize(
    ("speeds", "sd", "clutter", "reach"),
    [([0] * 5, 0, 10, 1000), ([1] * 10 + [20] * 3, 0.5, 2, 1000), ([5] * 3, 1, 20, 100)],
    ids=["still to the last digit", "a few fast among slow", "clutter in one corner"],
)
def test_unevenness_loses_no_object_and_makes_few(hmp, speeds, sd, clutter, reach):
    draw = np.random.default_rng(4)
    starts = draw.uniform(200, 1000, (len(speeds), 2)) @ [1, 1j]
    velocities = speeds * np.exp(2j * np.pi * draw.random(len(speeds)))
    rows = []
    for scan in range(40):
        seen = starts + scan * velocities + draw.normal(0, sd, (len(speeds), 2)) @ [1, 1j]
        rows += [(scan, at.real, at.imag) for at in [*seen, *draw.uniform(0, reach, (clutter, 2)) @ [1, 1j]]]
    hmp("track", hmp.write("radar.csv", "time,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in rows)), "--anonymous")
    lengths = [int(row["states"]) for row in hmp.table("radar.h5", "agents")]
    assert lengths.count(40) == len(speeds)
    assert len(lengths) <= len(speeds) + 4
