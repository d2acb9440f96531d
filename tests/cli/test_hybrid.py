"""Tracks too long to promote whole: they stay Gaussian where that fits, and tangles take the rest."""

import numpy as np
import pytest

SQUARE = [(0, 0), (100, 0), (0, 100), (100, 100)]
NEARLY_IN_LINE = [(0, 0), (10, 3), (20, 0)]


def write_ranges(hmp, beacons, steps):
    """A tag with no prior, known only by its ranges to pinned beacons. Returns its true track."""
    random = np.random.default_rng(1)
    truth = (35, 45) + np.cumsum(random.normal(0, 0.2, (steps, 2)), axis=0)
    ranges = np.linalg.norm(truth[:, None] - beacons, axis=2) + random.normal(0, 0.5, (steps, len(beacons)))
    rows = "".join(f"tag,b{b},{t},{value}\n" for (t, b), value in np.ndenumerate(ranges))
    hmp.write("ranges.csv", "agent,other,time,range\n" + rows)
    rows = "".join(f"b{b},0,{x},{y},0,static\n" for b, (x, y) in enumerate(beacons))
    hmp.write("agents.csv", "agent,time,x,y,sd,motion\n" + rows)
    sensor = "observations: [{sensor: range, file: ranges.csv, sd: 0.5}]"
    hmp.write("job.yaml", f"motion: {{model: random_walk, noise: 0.2}}\nagents: agents.csv\n{sensor}\n")
    return truth


def tag_of(hmp, result):
    """The tag's means and standard deviations."""
    rows = [row for row in hmp.table(result, "tracks") if row["agent"] == "tag"]
    values = np.array([[float(row[column]) for column in ("x", "y", "var_x", "var_y")] for row in rows])
    return values[:, :2], np.sqrt(values[:, 2:])


@pytest.mark.parametrize(
    ("beacons", "options"),
    [
        (SQUARE, []),
        (SQUARE, ["--refit", "linearise"]),
        (SQUARE, ["--refit", "sigma", "--parts", 3]),
        (SQUARE, ["--mode", "filter", "--messages", "gaussian"]),
        (NEARLY_IN_LINE, []),
    ],
)
def test_ranges_alone_place_a_long_track(hmp, beacons, options):
    truth = write_ranges(hmp, beacons, 800)
    hmp("track", "job.yaml", *options)
    mean, sd = tag_of(hmp, "job.h5")
    assert 0.7 < np.mean(((mean - truth) / sd) ** 2) < 1.4
    assert int(hmp.facts("job.h5")["particle_beliefs"]) < 80


def test_tangles_of_outliers_agree_across_parts_and_ranks(hmp):
    random = np.random.default_rng(2)
    truth = np.cumsum(random.normal(0, 3, (2400, 2)), axis=0)
    fixes = truth + random.normal(0, 1, truth.shape) * np.where(random.random((2400, 1)) < 0.2, 20, 1)
    hmp.write("fixes.csv", "agent,time,x,y\n" + "".join(f"tag,{t},{x},{y}\n" for t, (x, y) in enumerate(fixes)))
    sensor = "observations: [{sensor: position, file: fixes.csv, sd: 1, outliers: {probability: 0.2, sd: 20}}]"
    hmp.write("job.yaml", f"motion: {{model: random_walk, noise: 3}}\n{sensor}\n")
    hmp("track", "job.yaml", "-o", "whole.h5", "--parts", 1)
    hmp("track", "job.yaml", "-o", "cut.h5", "--parts", 3)
    hmp("track", "job.yaml", "-o", "ranks.h5", "--parts", 3, ranks=2)
    assert hmp.bits("cut.h5") == hmp.bits("ranks.h5")
    (whole, sd), (cut, _) = tag_of(hmp, "whole.h5"), tag_of(hmp, "cut.h5")
    assert np.max(abs(cut - whole) / sd) < 0.01
    facts = hmp.facts("cut.h5")
    assert facts["parts"] == "3"
    assert int(facts["mixture_beliefs"]) > 2400  # a shared state counts in both its parts
    assert float(facts["log_evidence"]) == pytest.approx(float(hmp.facts("whole.h5")["log_evidence"]), abs=0.01)


def northern_modes(hmp, result):
    """The weight and mean of the tag's mode north of the beacons, at each time. It has just one other."""
    modes = np.array([[float(row[column]) for column in ("weight", "x", "y")] for row in hmp.table(result, "modes")])
    north = modes[modes[:, 2] > 0]
    assert len(modes) == 2 * len(north)
    return north


@pytest.mark.parametrize("has_fix", [False, True])
def test_a_mirror_image_keeps_its_weight_across_parts_and_ranks(hmp, has_fix):
    """Two beacons cannot tell north from south. Only a vague fix at one end can, and every part must hear of it."""
    steps, fix, fix_sd = 2100, np.array([35, -10]), 35
    write_ranges(hmp, [(0, 0), (60, 0)], steps)
    if has_fix:
        hmp.write("fix.csv", f"agent,time,x,y\ntag,{steps - 1},{fix[0]},{fix[1]}\n")
        job = (hmp.folder / "job.yaml").read_text()
        hmp.write("job.yaml", job.replace("}]", f"}}, {{sensor: position, file: fix.csv, sd: {fix_sd}}}]"))
    hmp("track", "job.yaml", "-o", "whole.h5", "--parts", 1)
    hmp("track", "job.yaml", "-o", "cut.h5", "--parts", 6, ranks=2 if has_fix else 1)
    whole, cut = northern_modes(hmp, "whole.h5"), northern_modes(hmp, "cut.h5")
    odds = np.exp(has_fix * 2 * whole[-1, 2] * fix[1] / fix_sd**2)
    assert whole[:, 0] == pytest.approx(np.full(steps, odds / (1 + odds)), abs=0.005)
    assert cut[:, 0] == pytest.approx(whole[:, 0], abs=0.005)
    assert cut[:, 1:] == pytest.approx(whole[:, 1:], abs=0.02)
    facts = hmp.facts("cut.h5")
    assert int(facts["mixture_beliefs"]) >= steps + 2  # so there were two cuts at least
    assert float(facts["log_evidence"]) == pytest.approx(float(hmp.facts("whole.h5")["log_evidence"]), abs=0.02)
    if has_fix:
        hmp("track", "job.yaml", "-o", "alone.h5", "--parts", 6)
        assert hmp.bits("alone.h5") == hmp.bits("cut.h5")


def test_a_wide_piece_that_fits_badly_is_not_passed_as_sound(hmp):
    """Sixteen lost agents each know only their distance to the next, so all matter at once and every fit is a ring."""
    places = [(30 * np.cos(a), 30 * np.sin(a)) for a in np.linspace(0, 6, 16)]
    rows = "".join(f"a{a},0,{x},{y},20\n" for a, (x, y) in enumerate(places))
    hmp.write("agents.csv", "agent,time,x,y,sd\n" + rows)
    rows = "".join(f"a{a},a{a + 1},{t},12\n" for a in range(15) for t in range(2))
    hmp.write("ranges.csv", "agent,other,time,range\n" + rows)
    sensor = "observations: [{sensor: range, file: ranges.csv, sd: 0.5}]"
    hmp.write("job.yaml", f"motion: {{model: random_walk, noise: 5}}\nagents: agents.csv\n{sensor}\n")
    assert "far from Gaussian" in hmp("track", "job.yaml", status=3).stderr
    assert int(hmp.facts("job.h5")["misfits"]) > 0
    hmp("track", "job.yaml", "--messages", "gaussian", "-o", "accepted.h5")
