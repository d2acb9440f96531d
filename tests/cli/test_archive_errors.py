"""The adaptive model on fixes whose errors are not independent: rounded, frozen, drifting, or too few to learn from."""

import numpy as np
import pytest
from test_archives import circle, fates, track
from test_tracking import assert_close, assert_same_bits, columns

CHI2_95 = 5.991


def noise(seed, sd, *shape):
    return np.random.default_rng(seed).normal(0, sd, (*shape, 2)) @ [1, 1j]


def drifting(sd, memory, shape):
    errors = noise(3, sd, *shape)
    for step in range(1, shape[1]):
        errors[:, step] = memory * errors[:, step - 1] + (1 - memory**2) ** 0.5 * errors[:, step]
    return errors


def cruises(speed, agents=8, steps=200):
    """True places, a second apart, of objects whose velocity drifts."""
    starts = noise(1, 100, agents, 1)
    return starts + speed * np.cumsum(starts / abs(starts) + np.cumsum(noise(2, 0.02, agents, steps), 1), 1)


def solve(hmp, fixes, *options, times=None, **extra):
    """The places that are found and their variances, in the shape of `fixes`, which has a row for each agent."""
    agent, step = np.indices(fixes.shape)
    cells = [agent, step if times is None else times[step], fixes.real, fixes.imag, *extra.values()]
    rows = zip(*(np.broadcast_to(cell, fixes.shape).ravel() for cell in cells), strict=True)
    found = track(hmp, ",".join(["agent,time,x,y", *extra]), rows, *options)
    return (found["x"] + 1j * found["y"]).reshape(fixes.shape), found["var_x"].reshape(fixes.shape)


def assert_covers(found, truth, widest, among=np.s_[:]):
    """The 95% ellipses hold the truth, and not by having an sd over `widest`."""
    places, variances = found
    assert np.mean((abs(places - truth) ** 2 < CHI2_95 * variances)[:, among]) > 0.88
    assert np.median(variances[:, among]) < widest**2


def stale_steps(hmp):
    return np.array([fate == "stale" for _, fate in sorted(fates(hmp).items())]).reshape(-1, 200)


@pytest.mark.parametrize(("grid", "options"), [(1, ()), (7.3, ()), (1, ("--sd", 0.3)), (1, ("--mode", "filter"))])
def test_rounding_is_not_averaged_away(hmp, grid, options):
    truth = cruises(0.02 * grid)
    fixes = np.round((truth + noise(3, 0.05 * grid, *truth.shape)) / grid) * grid
    assert_covers(solve(hmp, fixes, *options), truth, 0.4 * grid)
    assert not stale_steps(hmp).any()


def test_a_stated_sd_is_believed_of_an_object_that_moves_on_a_grid(hmp):
    truth = 10 * np.cumsum(np.random.default_rng(0).choice([0, 1, 1j, -1, -1j], (2, 200)), 1)
    places, variances = solve(hmp, truth, "--sd", 0.1)
    assert np.median(abs(places - truth)) < 0.1
    assert np.median(variances) < 0.15**2


def test_a_spell_with_fewer_decimals_is_rounded_and_not_frozen(hmp):
    truth = cruises(0.1)
    fixes = np.round(truth + noise(3, 0.02, *truth.shape), 3)
    fixes[:, 50:150] = np.round(fixes[:, 50:150])
    found = solve(hmp, fixes)
    assert_covers(found, truth, 0.4, np.s_[50:150])
    assert_covers(found, truth, 0.03, np.s_[160:])
    assert not stale_steps(hmp).any()


def test_noise_that_is_wider_than_the_grid_is_averaged_away(hmp):
    truth = cruises(0)
    assert_covers(solve(hmp, np.round(truth + noise(3, 1, *truth.shape))), truth, 0.25)


def test_lasting_errors_do_not_depend_on_parts_or_ranks(hmp):
    options = ("--at", hmp.write("at.csv", "time\n-9\n-0.5\n"), "--step", 0.5)
    rows = [(t, place.real, place.imag) for t, place in enumerate(np.round(cruises(0.05, 1)[0]))]
    whole = track(hmp, "time,x,y", rows, *options)
    assert whole["var_x"].min() > 0.05
    for ranks in (1, 3):
        hmp("track", "fixes.csv", *options, "--parts", 200, "-o", f"{ranks}.h5", ranks=ranks)
    assert_same_bits(hmp, "1.h5", "3.h5")
    assert_close(whole, columns(hmp, "3.h5"), 1e-6)


def test_degrees_are_rounded_in_metres(hmp):
    found = track(hmp, "time,lon,lat", [(t, 8.123, round(50.1 + t * 1e-4, 3)) for t in range(200)])
    assert np.median(found["var_y"]) ** 0.5 == pytest.approx(111.2 / 12**0.5, rel=0.2)


@pytest.mark.parametrize("is_rounded", [True, False])
def test_times_that_slip_are_told_from_fixes_that_are_missed(hmp, is_rounded):
    times = np.round(10.04 * np.arange(200))
    truth = np.tile(10.0 * times + 0j, (8, 1))
    fixes = (100.4 * np.arange(200) if is_rounded else truth) + noise(3, 1, *truth.shape)
    assert_covers(solve(hmp, fixes, times=times), truth, 3 if is_rounded else 0.5)


@pytest.mark.parametrize(("size", "swings"), [(1, False), (5, False), (5, True)])
def test_smooth_motion_does_not_hide_the_noise(hmp, size, swings):
    time, place, _, _ = circle()
    truth = size * (place.real if swings else place)
    assert_covers(solve(hmp, truth + noise(3, 3, 1, 120), times=time), truth, 4.5)
    assert columns(hmp, "out.h5", "agents")["sd"] == pytest.approx(3, rel=0.2)


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_too_few_fixes_learn_no_sd_and_are_not_too_sure(hmp, steps):
    truth = cruises(5, 10, steps)
    assert_covers(solve(hmp, truth + noise(3, 3, *truth.shape)), truth, 11)
    assert {row["sd"] for row in hmp.table("out.h5", "agents")} == {""}
    assert "--sd states it" in hmp("track", "fixes.csv").stderr


@pytest.mark.parametrize("stops", [False, True])
def test_a_frozen_receiver_is_told_from_a_stop(hmp, stops):
    steps = np.diff(cruises(5, 30), prepend=0)
    steps[:, 100:120] *= not stops
    truth = np.cumsum(steps, 1)
    fixes = truth + noise(3, 1, *truth.shape)
    fixes[:, 100:120] = fixes[:, 99:100]
    assert_covers(solve(hmp, fixes), truth, 2, np.s_[100:120])
    assert stale_steps(hmp).sum(0).tolist() == [0] * 100 + [0 if stops else 30] * 20 + [0] * 80
    assert "the result's own belief" in hmp("explain", "out.h5", "--agent", 3, "--time", 110).stdout


def test_slow_steps_on_either_side_of_a_stop_do_not_make_it_a_freeze(hmp):
    truth = np.cumsum(np.tile([300, 300, 110, 0, 0, 0, 290, 110, 300, 300], (1, 20)), 1) + 0j
    held = np.searchsorted(truth[0].real, truth[0].real)
    solve(hmp, (truth + noise(3, 3, *truth.shape))[:, held])
    assert not stale_steps(hmp).any()


@pytest.mark.parametrize("mode", ["smooth", "filter"])
def test_a_receiver_that_is_read_faster_than_it_updates_does_not_lag(hmp, mode):
    truth = cruises(5)
    fixes = np.repeat((truth + noise(3, 1, *truth.shape))[:, ::5], 5, 1)
    assert_covers(solve(hmp, fixes, "--mode", mode), truth, 1.5 if mode == "smooth" else 3, np.s_[30:])


@pytest.mark.parametrize("mode", ["smooth", "filter"])
def test_speeds_show_a_freeze_that_never_ends(hmp, mode):
    truth = cruises(5)
    velocities = np.gradient(truth, axis=1) + noise(4, 0.1, *truth.shape)
    fixes = truth + noise(3, 1, *truth.shape)
    fixes[:, 170:] = fixes[:, 169:170]
    assert_covers(solve(hmp, fixes, "--mode", mode, vx=velocities.real, vy=velocities.imag), truth, 2, np.s_[170:])


@pytest.mark.parametrize(("speed", "unit"), [(5, 1), (1.4, 3.6)])
def test_noisy_positions_do_not_bias_the_unit_of_speeds(hmp, speed, unit):
    truth = cruises(speed)
    velocities = unit * (np.gradient(truth, axis=1) + noise(4, 0.1, *truth.shape))
    assert_covers(solve(hmp, truth + noise(3, 2, *truth.shape), vx=velocities.real, vy=velocities.imag), truth, 0.45)


@pytest.mark.parametrize("memory", [0, 0.9])
@pytest.mark.parametrize("stated", [{"sd": 3}, {"accuracy": 3 * 2**0.5}])
def test_a_stated_accuracy_is_averaged_only_if_it_shows_as_scatter(hmp, memory, stated):
    truth = cruises(5)
    assert_covers(solve(hmp, truth + drifting(3, memory, truth.shape), **stated), truth, 3.2 if memory else 1.3)


@pytest.mark.parametrize("mode", ["smooth", "filter"])
def test_a_poor_or_stale_fix_has_the_lasting_error_of_its_neighbours(hmp, mode):
    truth = cruises(5, 20)
    sds = np.where(np.arange(200) % 10 == 5, 500, 3)
    found = solve(hmp, truth + sds * drifting(1, 0.9, truth.shape), "--mode", mode, accuracy=sds * 2**0.5)
    assert_covers(found, truth, 5, np.s_[5::10])
    repeated = np.repeat((truth + drifting(3, 0.9, truth.shape))[:, ::2], 2, 1)
    assert_covers(solve(hmp, repeated, "--mode", mode, "--sd", 3), truth, 3.5, np.s_[21::2])
