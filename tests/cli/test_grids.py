"""Chains of single numbers, and models that are linear given one number, against sums over a fixed fine grid."""

import numpy as np
import pytest
from pytest import approx
from sequence_models import condition, forward_backward, infer, moments, write_csv, write_model


def normal(x, mean, sd):
    return np.exp(-(((x - mean) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))


def assert_moments(found, weights, means, variances=0, error=0.02):
    mean = (weights * means).sum(axis=-1)
    variance = (weights * (means**2 + variances)).sum(axis=-1) - mean**2
    assert (found[0] - mean) / np.sqrt(variance) == approx(0, abs=error)
    assert found[1] == approx(variance, rel=2 * error)


class Chain:
    """Each formula is a function of x, which stands for x(t-1) in the law of x."""

    def __init__(self, law, reading, reach):
        self.law, self.reading, self.grid = law, reading, np.linspace(-reach, reach, 1000)

    @staticmethod
    def at(formulas, x):
        names = {"x": x, "tanh": np.tanh, "exp": np.exp, "sqrt": np.sqrt}
        return [eval(formula.replace("^", "**"), names) + 0 * x for formula in formulas]

    def simulate(self, steps):
        random, seen, x = np.random.default_rng(1), [], 0.5
        for _ in range(steps):
            seen.append(random.normal(*self.at(self.reading, x)))
            x = random.normal(*self.at(self.law, x))
        return np.array(seen)

    def write(self, hmp, seen):
        write_csv(hmp, y=["NA" if np.isnan(y) else y for y in seen])
        mean, sd = (formula.replace("x", "x(t-1)") for formula in self.law)
        x = {"first": {"mean": 0, "sd": 1}, "mean": mean, "sd": sd}
        y = {"mean": self.reading[0], "sd": self.reading[1]}
        return write_model(hmp, {"each_step": {"x": x, "y": y}, "data": "d.csv"})

    def solve(self, seen):
        grid, spacing = self.grid, self.grid[1] - self.grid[0]
        moves = normal(grid, *self.at(self.law, grid[:, None])) * spacing
        likelihoods = np.nan_to_num(normal(seen[:, None], *self.at(self.reading, grid)), nan=1)
        return forward_backward(normal(grid, 0, 1) * spacing, moves + 1e-300, likelihoods)


CHAINS = {
    "saturating": Chain(("0.95*x", "1"), ("tanh(x)", "0.1"), 16),
    "growth": Chain(("x/2 + 25*x/(1 + x^2) - 4", "3"), ("x^2/20", "1"), 40),
    "volatility": Chain(("0.95*x", "0.3"), ("0", "exp(x/2)"), 8),
    "spread": Chain(("x/2", "sqrt(0.2 + x^2/2)"), ("x", "0.5"), 20),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_is_smoothed_and_its_gaps_filled(hmp, name):
    chain = CHAINS[name]
    seen = chain.simulate(150)
    seen[5::17] = np.nan
    facts = infer(hmp, chain.write(hmp, seen))
    weights, evidence = chain.solve(seen)
    assert float(facts["log_evidence"]) == approx(evidence, abs=0.02)
    assert_moments(moments(hmp, "x"), weights, chain.grid)
    means, sds = chain.at(chain.reading, chain.grid)
    assert_moments(moments(hmp, "y")[:, 5::17], weights[5::17], means, sds**2)


@pytest.mark.parametrize(("options", "lag"), [(("--mode", "filter"), 0), (("--lag", 2), 2)])
def test_a_chain_is_filtered(hmp, options, lag):
    chain = CHAINS["growth"]
    seen = chain.simulate(8)
    seen[3] = np.nan
    infer(hmp, chain.write(hmp, seen), *options)
    weights = np.array([chain.solve(seen[: step + lag + 1])[0][step] for step in range(len(seen))])
    assert_moments(moments(hmp, "x"), weights, chain.grid)


def test_formulas_that_are_named_as_variables_with_no_noise(hmp):
    chain = Chain(("2*tanh(x)", "1"), ("3*tanh(x)", "0.5"), 9)
    seen = chain.simulate(40)
    seen[7] = np.nan
    chain.write(hmp, seen)
    steps = {
        "x": {"first": {"mean": 0, "sd": 1}, "mean": "2*squashed(t-1)", "sd": 1},
        "squashed": {"mean": "tanh(x)", "sd": 0},
        "scaled": {"mean": "3*squashed", "sd": 0},
        "y": {"mean": "scaled", "sd": 0.5},
    }
    facts = infer(hmp, write_model(hmp, {"each_step": steps, "data": "d.csv"}))
    weights, evidence = chain.solve(seen)
    assert float(facts["log_evidence"]) == approx(evidence, abs=0.02)
    assert_moments(moments(hmp, "x"), weights, chain.grid)
    assert_moments(moments(hmp, "scaled"), weights, 3 * np.tanh(chain.grid))


def test_a_large_model_that_grids_cannot_hold_is_doubted(hmp):
    """The drift takes it out of their reach, and the echoes make it too large to solve again with more care."""
    random, push, path = np.random.default_rng(1), 8 * np.cos(1.2 * np.arange(200)), [0.5]
    for force in push[1:]:
        path.append(path[-1] / 2 + 25 * path[-1] / (1 + path[-1] ** 2) + force + random.normal())
    write_csv(hmp, push=push, y=random.normal(np.square(path) / 20))
    steps = {
        "push": {},
        "x": {"first": {"mean": 0, "sd": 2}, "mean": "x(t-1)/2 + 25*x(t-1)/(1 + x(t-1)^2) + push", "sd": 1},
        "drift": {"first": {"mean": 0, "sd": 0.01}, "mean": "drift(t-1)/2", "sd": 0.01},
        "y": {"mean": "x^2/20 + drift", "sd": 1},
    } | {f"echo{i}": {"mean": "drift", "sd": 1} for i in range(9)}
    model = write_model(hmp, {"each_step": steps, "data": "d.csv"})
    assert "two runs of mixtures disagreed" in hmp("infer", model, "-o", "r.h5", status=3).stderr


def test_late_evidence_draws_a_chain_into_its_tails(hmp):
    chain, seen = Chain(("x", "0.3"), ("x + tanh(x)", "0.3"), 12), np.array([0, 0, 0, 0, 11.0])
    infer(hmp, chain.write(hmp, seen))
    assert_moments(moments(hmp, "x"), chain.solve(seen)[0], chain.grid)


def test_errors_do_not_add_up_in_the_weight_of_a_mirror_image(hmp):
    seen = 20 + np.random.default_rng(0).normal(0, 0.1, 4000).cumsum()
    write_csv(hmp, y=seen)
    steps = {"a": {"first": {"mean": 1, "sd": 10}, "mean": "a(t-1)", "sd": 0.1}, "y": {"mean": "abs(a)", "sd": 0.1}}
    infer(hmp, write_model(hmp, {"each_step": steps, "data": "d.csv"}))
    assert moments(hmp, "a")[0, 0] == approx(seen[0] * np.tanh(seen[0] / 100), abs=0.1)


@pytest.mark.parametrize("other", ["", " + b"])
@pytest.mark.parametrize(("formula", "seen", "root"), [("sin(a) + a/20", 1.9, 19.9718), ("exp(a)", 1e6, np.log(1e6))])
def test_the_likeliest_root_far_from_the_prior(hmp, formula, seen, root, other):
    variables = {"a": {"mean": 0, "sd": 1}, "b": {"mean": 0, "sd": 1e-4}, "y": {"mean": formula + other, "sd": 0}}
    infer(hmp, write_model(hmp, {"variables": variables, "observed": {"y": seen}}))
    assert moments(hmp, "a")[0] == approx(root, abs=0.005)


def test_a_curve_with_no_root_is_doubted(hmp):
    model = {"variables": {"a": {"mean": 1, "sd": 3}, "y": {"mean": "a^2", "sd": 0}}, "observed": {"y": -4}}
    assert "come near the data" in hmp("infer", write_model(hmp, model), "-o", "r.h5", status=3).stderr


def test_a_hidden_coefficient_of_a_hidden_state(hmp):
    seen, grid = CHAINS["spread"].simulate(20), np.linspace(-1.5, 1.5, 600)
    write_csv(hmp, y=seen)
    variables = {"a": {"mean": 0, "sd": 0.5}, "is_positive": {"mean": "a > 0", "sd": 0}}
    steps = {"x": {"first": {"mean": 0, "sd": 1}, "mean": "a * x(t-1)", "sd": 1}, "y": {"mean": "x", "sd": 0.5}}
    facts = infer(hmp, write_model(hmp, {"variables": variables, "each_step": steps, "data": "d.csv"}))

    def given(a):
        rows = [(0, {t - 1: a} if t else {}, 1) for t in range(20)] + [(0, {t: 1}, 0.5) for t in range(20)]
        return condition(rows, dict(enumerate(seen, 20)))

    densities, means, variances = map(np.array, zip(*map(given, grid), strict=True))
    weights = densities * normal(grid, 0, 0.5) * (grid[1] - grid[0])
    assert float(facts["log_evidence"]) == approx(np.log(weights.sum()), abs=0.01)
    weights /= weights.sum()
    assert_moments(moments(hmp, "a"), weights, grid)
    assert_moments(moments(hmp, "is_positive"), weights, 1.0 * (grid > 0), error=0.03)
    assert_moments(moments(hmp, "x"), weights, means.T[:20], variances.T[:20])
