"""Properties of hybrid jobs, on scenes that are simulated from their own model."""

import h5py
import hybrid_scenes as stories
import numpy as np
import pytest
from hybrid_scenes import Frame, Scene

GAUSSIAN, MIXTURE, PARTICLES = range(3)
FEW_PARTICLES = ("--messages", "particles", "--particles", 2000)


def columns(hmp, result, table, *names):
    with h5py.File(hmp.folder / result) as file:
        return np.array([file[table][name][:] for name in names])


def squared_errors(hmp, scene):
    return np.concatenate(list(scene.squared_errors(hmp.folder / "job.h5").values()))


@pytest.mark.parametrize("mode", ["smooth", "filter"])
@pytest.mark.parametrize(
    ("story", "copies", "steps", "options", "held_as"),
    [
        (stories.ranges, 1, 800, (), GAUSSIAN),
        (stories.ranges, 1, 800, ("--refit", "linearise"), GAUSSIAN),
        (stories.ranges, 1, 800, ("--refit", "sigma"), GAUSSIAN),
        (stories.outliers, 4, 300, (), MIXTURE),
        (stories.identities, 1, 500, (), MIXTURE),
        (stories.wild_ranges, 1, 500, (), MIXTURE),
        (stories.ranges, 1, 800, ("--messages", "mixture"), MIXTURE),
        (stories.ranges, 1, 600, FEW_PARTICLES, PARTICLES),
        (stories.silence, 1, 400, FEW_PARTICLES, PARTICLES),
    ],
)
def test_intervals_cover_what_they_claim(hmp, story, copies, steps, options, held_as, mode):
    scene = Scene(story, copies, steps)
    hmp("track", scene.write(hmp.folder), "--mode", mode, *options)
    squares = squared_errors(hmp, scene)
    assert squares.mean() == pytest.approx(2, abs=0.3)
    assert (squares < 5.99).mean() == pytest.approx(0.95, abs=0.03)
    assert (columns(hmp, "job.h5", "tracks", "message_type") == held_as).sum() >= len(squares)


@pytest.mark.parametrize("story", [stories.mirror, stories.wild_mirror])
def test_mirror_images_are_weighed_as_the_prior_weighs_them(hmp, story):
    """Both images fit every range alike, so only the prior tells them apart, however long the track."""
    scene = Scene(story, 1, 700, seed=1)
    hmp("track", scene.write(hmp.folder))
    _, _, _, centre, sd, *_ = scene.rows["agents"][0]
    time, y, weight = columns(hmp, "job.h5", "modes", "time", "y", "weight")
    [south, north] = sorted(zip(y[time == 0], weight[time == 0], strict=True))
    assert north[0] == pytest.approx(-south[0], abs=0.05)
    assert north[1] == pytest.approx(1 / (1 + np.exp(-2 * north[0] * centre / sd**2)), abs=0.02)


@pytest.mark.parametrize(
    ("story", "steps"),
    [(stories.mirror, 7000), (stories.ranges, 3000), (stories.wild_ranges, 1000), (stories.identities, 1000)],
)
def test_a_long_track_takes_few_rounds(hmp, story, steps):
    """Sites that are all first fitted to the prior fling such a track away, and it takes up to 100 to come back."""
    scene = Scene(story, 1, steps)
    hmp("track", scene.write(hmp.folder))
    assert int(hmp.facts("job.h5")["rounds"]) <= 6
    assert np.median(squared_errors(hmp, scene)) < 5


@pytest.mark.parametrize(
    ("story", "steps", "seed", "parts"),
    [
        (stories.near_mirror, 3000, 0, 1),
        (stories.near_mirror, 3000, 1, 5),
        (stories.cruising_mirror, 2500, 1, 5),
        (stories.beacons_in_turn, 1500, 0, 1),
    ],
)
def test_a_track_is_on_the_right_side_of_its_beacons_all_the_way(hmp, story, steps, seed, parts):
    """It crosses their line again and again, and after each crossing either side would do for a while."""
    scene = Scene(story, 1, steps, seed)
    hmp("track", scene.write(hmp.folder), "--parts", parts)
    assert squared_errors(hmp, scene).mean() < 2.3


@pytest.mark.parametrize(("story", "copies", "steps"), [(stories.cruising_mirror, 10, 250), (stories.ring, 32, 20)])
def test_many_short_tracks_keep_their_modes(hmp, story, copies, steps):
    """The job is too large to be promoted on suspicion alone. A lost mode puts the truth 50 sd away or more."""
    scene = Scene(story, copies, steps)
    hmp("track", scene.write(hmp.folder))
    assert squared_errors(hmp, scene).max() < 40


def test_a_long_track_round_one_beacon_keeps_the_whole_ring(hmp):
    """Ranges say nothing of the angle, so at the start it is as the prior has it on that circle."""
    scene = Scene(stories.ring, 1, 2000, seed=4)
    hmp("track", scene.write(hmp.folder))
    _, _, centre, _, sd, *_ = scene.rows["agents"][0]
    time, x, y, xx, yy = columns(hmp, "job.h5", "tracks", "time", "x", "y", "var_x", "var_y")
    [start] = np.flatnonzero((time == 0) & (xx > 1))
    ring = np.sqrt((x**2 + y**2 + xx + yy)[start]) * np.cos(np.linspace(0, 2 * np.pi, 360, endpoint=False))
    weights = np.exp(ring * centre / sd**2)
    spread = np.sqrt(np.cov(ring, aweights=weights, ddof=0))
    assert x[start] == pytest.approx(np.average(ring, weights=weights), abs=0.25 * spread)
    assert np.sqrt(xx[start]) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize(("story", "steps"), [(stories.wild_ranges, 1200), (stories.mirror, 2000)])
def test_cutting_a_long_track_changes_little(hmp, story, steps):
    """The first forgets within a few steps of a cut, and the second remembers its side through a whole part."""
    job = Scene(story, 1, steps).write(hmp.folder)
    hmp("track", job, "--parts", 1, "-o", "whole.h5")
    hmp("track", job, "--parts", 3, "-o", "one.h5")
    if story is stories.mirror:
        hmp("track", job, "--parts", 3, "-o", "two.h5", ranks=2)
        assert hmp.bits("one.h5") == hmp.bits("two.h5")
    assert largest_change(hmp, "whole.h5", "one.h5", Frame()) < 0.3
    whole, cut = (float(hmp.facts(result)["log_evidence"]) for result in ("whole.h5", "one.h5"))
    assert cut == pytest.approx(whole, abs=1)


def large_convoy(scene, name):
    """It has too many agents to be kept in one part."""
    stories.convoy(scene, name, bystanders=11)


@pytest.mark.parametrize(("story", "seed"), [(stories.convoy, 30), (large_convoy, 10)])
def test_agents_that_range_to_each_other_may_be_given_parts(hmp, story, seed):
    """A tangle that starts blind, or from the wrong side, puts the follower over 100 sd away."""
    job = Scene(story, 1, 600, seed).write(hmp.folder)
    hmp("track", job, "--parts", 1, "-o", "whole.h5")
    hmp("track", job, "--parts", 6, "-o", "cut.h5")
    assert largest_change(hmp, "whole.h5", "cut.h5", Frame()) < 1


@pytest.mark.parametrize("seed", [27, 31])
def test_a_mode_that_is_lost_at_a_cut_is_not_passed_as_sound(hmp, seed):
    """In the first a tangle leaves the stage's wrong mode near a cut, and in the second it is held there."""
    job = Scene(large_convoy, 1, 600, seed).write(hmp.folder)
    assert "--parts 1" in hmp("track", job, "--parts", 6, status=3).stderr


def strangers(scene, name):
    """Who is where has several modes, and the likeliest shows only late."""
    stories.identities(scene, name, sd=60, wrong=0.5)


@pytest.mark.parametrize(
    ("story", "asked", "instead"), [(stories.walls, "mixture", PARTICLES), (strangers, "particles", MIXTURE)]
)
def test_a_type_that_cannot_hold_a_tangle_hands_it_over(hmp, story, asked, instead):
    job = Scene(story, 1, 3).write(hmp.folder)
    hmp("track", job, "--memory", "16M", "-o", "auto.h5")  # the limit cuts the search for enough particles short
    assert "could not hold 1 of the 1 tangles" in hmp("track", job, "--messages", asked, "--memory", "16M").stderr
    assert set(columns(hmp, "job.h5", "tracks", "message_type")[0]) == {instead}
    assert largest_change(hmp, "auto.h5", "job.h5", Frame()) < 0.05


def largest_change(hmp, plain, framed, frame):
    """In standard deviations, over every mean and every standard deviation that is not pinned."""
    before, after = (columns(hmp, result, "tracks", "x", "y", "var_x", "var_y") for result in (plain, framed))
    sds, is_free = np.sqrt(before[2:]), before[2] > 1e-12
    shifts = (after[:2] - np.array(frame.origin)[:, None]) / frame.unit - before[:2]
    growths = np.sqrt(after[2:]) / frame.unit - sds
    return np.abs(np.array([shifts, growths])[..., is_free] / sds[:, is_free]).max()


# With the change that is allowed. Rounding may send a particle, or a merge, another way.
SMALL_JOBS = [
    (stories.ranges, 30, (), 1e-3),
    (stories.outliers, 30, (), 0.01),
    (stories.identities, 10, (), 0.01),
    (stories.wild_mirror, 8, (), 0.02),
    (stories.silence, 8, ("--particles", 20000), 0.1),
    (stories.walls, 5, ("--particles", 10000), 0.1),
]


@pytest.mark.parametrize(("story", "steps", "options", "allowed"), SMALL_JOBS)
def test_rows_origin_and_units_change_nothing(hmp, story, steps, options, allowed):
    scene = Scene(story, 2, steps)
    scene.job["queries"] = [
        {"name": "east", "agent": next(iter(scene.truth)), "inside": [[1, -900], [900, 0], [1, 900]]}
    ]
    hmp("track", scene.write(hmp.folder), *options, "-o", "plain.h5")
    hmp("track", scene.write(hmp.folder, shuffles=True), *options, "-o", "shuffled.h5")
    plain, shuffled = hmp.bits("plain.h5"), hmp.bits("shuffled.h5")
    assert all(plain[key] == shuffled[key] for key in plain if key[0] in ("tracks", "modes", "queries"))

    for frame in Frame(origin=(1e7, -1e7), epoch=1_700_000_000), Frame(unit=1e-3), Frame(unit=1e3):
        hmp("track", scene.write(hmp.folder, frame), *options, "-o", "framed.h5")
        assert largest_change(hmp, "plain.h5", "framed.h5", frame) < allowed, frame
        answers = [columns(hmp, result, "queries", "probability") for result in ("plain.h5", "framed.h5")]
        assert answers[1] == pytest.approx(answers[0], abs=allowed / 2), frame


@pytest.mark.parametrize(("story", "steps"), [(stories.wild_ranges, 40), (stories.outliers_and_ranges, 60)])
def test_ranks_change_no_bit(hmp, story, steps):
    job = Scene(story, 2, steps).write(hmp.folder)
    hmp("track", job, "--parts", 1, "-o", "whole.h5")
    hmp("track", job, "--parts", 5, "-o", "one.h5")
    hmp("track", job, "--parts", 5, "-o", "three.h5", ranks=3)
    assert hmp.bits("one.h5") == hmp.bits("three.h5")
    assert largest_change(hmp, "whole.h5", "one.h5", Frame()) < 0.15
