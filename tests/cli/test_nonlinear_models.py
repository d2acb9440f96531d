"""Model files whose formulas have several modes, no value in places, or values that overflow."""

import numpy as np
import pytest
from pytest import approx
from sequence_models import forward_backward, infer, moments, write_csv, write_model

FEW = ("--particles", 20000)


def log_normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))


def assert_as_on_grid(hmp, facts, variable, grid, logs):
    weights = np.exp(logs - logs.max())
    mean, variance = np.average(grid, weights=weights), float(np.cov(grid, aweights=weights, ddof=0))
    assert moments(hmp, variable)[0] == approx(mean, abs=0.1 * variance**0.5)
    assert moments(hmp, variable)[1] == approx(variance, rel=0.1)
    assert float(facts["log_evidence"]) == approx(logs.max() + np.log(weights.sum() * (grid[1] - grid[0])), abs=0.3)


@pytest.mark.parametrize(
    ("formula", "function", "seen", "least"),
    [
        ("a^2", np.square, 4, -4),
        ("a^3 - 3*a", lambda a: a**3 - 3 * a, 1, -4),
        ("log(a)", np.log, 1, 0.1),
        ("1/a", np.reciprocal, 0.5, 0.1),
    ],
)
def test_one_sharp_curve(hmp, formula, function, seen, least):
    variables = {"a": {"mean": 0, "sd": 3}, "y": {"mean": formula, "sd": 0.02}}
    facts = infer(hmp, write_model(hmp, {"variables": variables, "observed": {"y": seen}}), *FEW)
    grid = np.linspace(least, 4, 20000)
    assert_as_on_grid(hmp, facts, "a", grid, log_normal(grid, 0, 3) + log_normal(seen, function(grid), 0.02))


def test_a_flat_variable_where_its_formula_has_no_value(hmp):
    infer(hmp, write_model(hmp, {"variables": {"a": {}, "y": {"mean": "log(a)", "sd": 0.01}}, "observed": {"y": 1}}))
    assert moments(hmp, "a").ravel() == approx([np.e, (0.01 * np.e) ** 2], rel=0.02)


def test_a_curve_with_no_noise_keeps_both_roots(hmp):
    variables = {"a": {"mean": 1, "sd": 3}, "y": {"mean": "a^2", "sd": 0}}
    infer(hmp, write_model(hmp, {"variables": variables, "observed": {"y": 4}}))
    mean = 2 * np.tanh(2 / 9)
    assert moments(hmp, "a").ravel() == approx([mean, 4 - mean**2], abs=0.1)


def test_a_steep_curve_under_a_vague_prior(hmp):
    variables = {"a": {"mean": 0, "sd": 1000}, "y": {"mean": "exp(a)", "sd": 1}}
    infer(hmp, write_model(hmp, {"variables": variables, "observed": {"y": 1000}}))
    assert moments(hmp, "a").ravel() == approx([np.log(1000), 1e-6], rel=0.01)


@pytest.mark.parametrize(
    ("formula", "seen", "why"),
    [("log(a - 50)", 0, "no value"), ("a^2", -4, "come near the data"), ("a^2 + b^2", 4, "so thin")],
)
def test_what_cannot_be_found_is_doubted(hmp, formula, seen, why):
    variables = {"a": {"mean": 0.5, "sd": 1}, "b": {"mean": 0, "sd": 1}, "y": {"mean": formula, "sd": 1e-6}}
    model = write_model(hmp, {"variables": variables, "observed": {"y": seen}})
    assert why in hmp("infer", model, "--messages", "mixture", "-o", "r.h5", status=3).stderr


def write_frequency(hmp, others):
    """The others hardly matter, but they are all entangled with the frequency."""
    x = np.linspace(0, 10, 30)
    write_csv(hmp, x=x, y=np.sin(2.3 * x))
    variables = {"f": {"mean": 1, "sd": 2}} | {f"b{i}": {"mean": 0, "sd": 0.001} for i in range(others)}
    steps = {"x": {}, "y": {"mean": "sin(f*x)" + "".join(f" + b{i}" for i in range(others)), "sd": 0.2}}
    return x, write_model(hmp, {"variables": variables, "each_step": steps, "data": "d.csv"})


def test_a_frequency_far_from_its_prior_mean(hmp):
    x, model = write_frequency(hmp, 0)
    facts = infer(hmp, model, *FEW)
    grid = np.linspace(-6, 8, 14000)
    logs = log_normal(grid, 1, 2) + log_normal(np.sin(2.3 * x), np.sin(grid[:, None] * x), 0.2).sum(axis=1)
    assert_as_on_grid(hmp, facts, "f", grid, logs)
    assert "chi2" not in facts


def test_absurd_residuals_that_no_tangle_can_take_are_doubted(hmp):
    _, model = write_frequency(hmp, 13)
    assert "far worse than their noise" in hmp("infer", model, "-o", "r.h5", status=3).stderr


def test_a_long_walk_keeps_its_mirror_image(hmp):
    write_csv(hmp, y=[5] * 700)
    steps = {"a": {"first": {"mean": 1, "sd": 10}, "mean": "a(t-1)", "sd": 0.1}, "y": {"mean": "abs(a)", "sd": 0.1}}
    infer(hmp, write_model(hmp, {"each_step": steps, "data": "d.csv"}))
    assert moments(hmp, "a")[0] == approx(5 * np.tanh(0.05), abs=0.1)


@pytest.mark.parametrize("options", [(), ("--refit", "linearise")])
def test_a_pendulum_is_smoothed_from_the_filters_path(hmp, options):
    random, angles, speed = np.random.default_rng(1), [1.5], 0
    for _ in range(150):
        angles.append(angles[-1] + 0.05 * speed + 0.01 * random.normal())
        speed = 0.97 * speed - 0.49 * np.sin(angles[-2]) + 0.05 * random.normal()
    write_csv(hmp, y=np.sin(angles) + 0.1 * random.normal(size=len(angles)))
    steps = {
        "angle": {"first": {"mean": 1.3, "sd": 0.5}, "mean": "angle(t-1) + 0.05*speed(t-1)", "sd": 0.01},
        "speed": {"first": {"mean": 0, "sd": 0.5}, "mean": "0.97*speed(t-1) - 0.49*sin(angle(t-1))", "sd": 0.05},
        "y": {"mean": "sin(angle)", "sd": 0.1},
    }
    infer(hmp, write_model(hmp, {"each_step": steps, "data": "d.csv"}), *options)
    mean, variance = moments(hmp, "angle")
    assert np.mean((mean - angles) ** 2) < 3 * variance.mean() < 0.01


@pytest.mark.parametrize("options", [FEW, ("--messages", "mixture")])
def test_growth_whose_sign_is_in_doubt(hmp, options):
    def grow(x):
        return x / 2 + 25 * x / (1 + x**2) + 2

    random, path, grid = np.random.default_rng(3), [-1], np.linspace(-35, 35, 500)
    for _ in range(9):
        path.append(grow(path[-1]) + 3 * random.normal())
    seen = np.square(path) / 20 + random.normal(size=len(path))
    write_csv(hmp, y=seen)
    x = {"first": {"mean": 0, "sd": 2}, "mean": "x(t-1)/2 + 25*x(t-1)/(1 + x(t-1)^2) + 2", "sd": 3}
    model = write_model(hmp, {"each_step": {"x": x, "y": {"mean": "x^2/20", "sd": 1}}, "data": "d.csv"})
    facts = infer(hmp, model, *options)
    first, moves = (np.exp(log_normal(grid, *law)) * (grid[1] - grid[0]) for law in [(0, 2), (grow(grid[:, None]), 3)])
    posteriors, evidence = forward_backward(first, moves, np.exp(log_normal(seen[:, None], grid**2 / 20, 1)))
    assert float(facts["log_evidence"]) == approx(evidence, abs=0.3)
    mean = posteriors @ grid
    assert (moments(hmp, "x")[0] - mean) / np.sqrt(posteriors @ grid**2 - mean**2) == approx(0, abs=0.1)


def test_a_mean_and_a_spread_under_vague_priors(hmp):
    seen = np.random.default_rng(0).normal(1000, 150, 100)
    write_csv(hmp, y=seen)
    variables = {"mu": {"mean": 0, "sd": 10000}, "ls": {"mean": 0, "sd": 5}}
    model = {"variables": variables, "each_step": {"y": {"mean": "mu", "sd": "exp(ls)"}}, "data": "d.csv"}
    assert int(infer(hmp, write_model(hmp, model))["tangles"]) == 0
    assert moments(hmp, "mu")[0] == approx(seen.mean(), abs=1)
    assert moments(hmp, "mu")[1] == approx(seen.var() / 97, rel=0.05)


@pytest.mark.parametrize("weight", ["exp(400*log(r) - 2*r)", "r^400 * exp(-2*r)", "r^400 / exp(r)^2 + 1"])
def test_a_weight_beyond_the_range_of_a_double(hmp, weight):
    model = write_model(hmp, {"variables": {"r": {"mean": 100, "sd": 100}}, "factors": [{"weight": weight}]})
    grid = np.linspace(100, 300, 2000)
    assert_as_on_grid(hmp, infer(hmp, model), "r", grid, log_normal(grid, 100, 100) + 400 * np.log(grid) - 2 * grid)


def test_only_an_equality_that_cannot_hold_is_refused(hmp):
    model = "variables:\n  a: {mean: 0, sd: 1}\n  b: {mean: 0, sd: 1}\nfactors:\n  - require: %s\n"
    message = hmp("infer", hmp.write("m.yaml", model % "a + b == 4"), "-o", "r.h5", status=2).stderr
    assert "m.yaml, line 5" in message
    assert "`sd: 0`" in message
    facts = infer(hmp, hmp.write("m.yaml", model % "(a > 0) == (b > 0)"), *FEW)
    assert float(facts["log_evidence"]) == approx(np.log(0.5), abs=0.05)
