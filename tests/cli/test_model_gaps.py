"""Data that a model lacks, or that contradicts it."""

import numpy as np
import pytest
from pytest import approx
from sequence_models import Enumeration, chances, hidden_chain, infer, learn, moments, write_csv, write_model

MOVES = np.array([[0.8, 0.2], [0.3, 0.7]])
REGIMES = np.array([[0, 0.5, 1], [2, -0.3, 0.6]])  # the offset, slope and sd of each


def autoregression(hmp, regimes=REGIMES, **more):
    cases = [{"mean": f"{offset} + {slope} * v(t-1)", "sd": sd} for offset, slope, sd in regimes]
    v = {"first": {"mean": 0, "sd": 2}, "given": "state", "cases": cases} | more
    return write_model(hmp, {"each_step": {"state": hidden_chain([0.5, 0.5], MOVES), "v": v}, "data": "d.csv"})


def two_levels(hmp, first, steps):
    walk = {"first": first, "mean": "a(t-1)", "sd": 1}
    laws = {"a": walk, "total": {"mean": "0.3 * a + 0.7 * b", "sd": 0.2}, "y": {"mean": "total", "sd": 0.5}}
    write_csv(hmp, y=np.random.default_rng(0).normal(size=steps).cumsum())
    return write_model(hmp, {"variables": {"b": {} if first == "flat" else first}, "each_step": laws, "data": "d.csv"})


def test_free_levels_stay_free_from_one_stretch_to_the_next(hmp):
    infer(hmp, two_levels(hmp, "flat", 9000))
    assert {row["variance"] for row in hmp.table("r.h5", "estimates") if row["variable"] in "ab"} == {"inf"}


def test_variances_that_rounding_has_spoilt_are_not_called_exact(hmp):
    assert infer(hmp, two_levels(hmp, {"mean": 0, "sd": 1e10}, 50), status=3)["exact"] == "false"


def test_gaps_in_an_autoregression_against_enumeration(hmp):
    values = np.array([np.nan, 1, 2.5, np.nan, np.nan, 0.3, np.nan, 2])
    write_csv(hmp, v=values)

    def network(states):
        later = [(REGIMES[s, 0], {t: REGIMES[s, 1]}, REGIMES[s, 2]) for t, s in enumerate(states[1:])]
        seen = {t: value for t, value in enumerate(values) if value == value}
        return MOVES[states[:-1], states[1:]].prod() / 2, [(0, {}, 2), *later], seen

    truth = Enumeration([2] * 9, network)
    facts = infer(hmp, autoregression(hmp), "--ahead", 1)
    assert (facts["exact"], float(facts["log_evidence"])) == ("true", approx(truth.log_evidence))
    assert chances(hmp, "state", state="0") == approx(truth.chances())
    assert moments(hmp, "v") == approx(truth.moments, abs=1e-9)


def test_learning_across_gaps_ends_at_a_maximum(hmp):
    random = np.random.default_rng(0)
    values, state = np.zeros(2200), 0
    for t in range(1, len(values)):
        state = int(random.random() < MOVES[state, 1])
        values[t] = REGIMES[state] @ [1, values[t - 1], random.normal()]
    values[random.random(len(values)) < 0.03] = np.nan
    values[1022:1026] = values[-30:] = np.nan  # across the end of a stretch, and too long a gap were it not the last
    write_csv(hmp, v=values)
    cases = learn(hmp, autoregression(hmp, learn=["mean", "sd"]))["each_step"]["v"]["cases"]
    lines = np.array([[eval(case["mean"].replace("v(t-1)", v)) for v in "01"] + [case["sd"]] for case in cases])
    best = lines - np.outer(lines[:, 0], [0, 1, 0])

    write_csv(hmp, v=values[:-30])
    top = float(infer(hmp, autoregression(hmp, best))["log_evidence"])
    for nudge in 0.001 * np.vstack([np.eye(6), -np.eye(6)]):
        assert float(infer(hmp, autoregression(hmp, best + nudge.reshape(2, 3)))["log_evidence"]) < top


def test_a_gap_that_is_too_long_is_named(hmp):
    write_csv(hmp, v=[1, 2, *[np.nan] * 20, 3])
    message = hmp.refusal("learn", autoregression(hmp, learn="mean"))
    assert "v is missing from the data at step 3" in message and "d.csv, line 4" in message


@pytest.mark.parametrize("options", [(), ("--mode", "filter")])
def test_a_vector_with_holes(hmp, options):
    values = np.array([[0.5, np.nan], [np.nan, np.nan], [2, 1], [np.nan, -1]])
    write_csv(hmp, **{"v.a": values[:, 0], "v.b": values[:, 1]})
    cases = [{"mean": [2 * s, 0], "covariance": [[1, slope], [slope, 1 + slope**2]]} for s, slope in enumerate((1, -2))]
    v = {"components": ["a", "b"], "given": "state", "cases": cases}
    model = write_model(hmp, {"each_step": {"state": hidden_chain([0.5, 0.5], MOVES), "v": v}, "data": "d.csv"})

    def network(states):
        pairs = [[(2 * s, {}, 1), (4 * s, {2 * t: 1 - 3 * s}, 1)] for t, s in enumerate(states)]
        seen = {i: value for i, value in enumerate(values.ravel()) if value == value}
        return MOVES[states[:-1], states[1:]].prod() / 2, [row for pair in pairs for row in pair], seen

    truth, first = Enumeration([2] * 4, network), 6 if options else 0
    assert float(infer(hmp, model, *options)["log_evidence"]) == approx(truth.log_evidence)
    assert moments(hmp, "v")[:, first:] == approx(truth.moments[:, first:], abs=1e-9)


def test_learning_from_a_vector_with_holes(hmp):
    random = np.random.default_rng(1)
    is_high = np.arange(80) // 10 % 2 == 1
    values = random.normal(size=(80, 2)) + 30 * is_high[:, None]
    values[::7, 0] = values[3::7, 1] = np.nan
    write_csv(hmp, **{"v.a": values[:, 0], "v.b": values[:, 1]})
    v = {"components": ["a", "b"], "given": "state", "cases": [{"mean": mean, "sd": 5} for mean in (5, 20)]}
    steps = {"state": hidden_chain([0.5, 0.5], MOVES), "v": v | {"learn": ["mean", "sd"]}}
    cases = learn(hmp, write_model(hmp, {"each_step": steps, "data": "d.csv"}))["each_step"]["v"]["cases"]
    for case, own in zip(cases, (values[~is_high], values[is_high]), strict=True):
        assert case["mean"] + case["sd"] == approx([*np.nanmean(own, 0), *np.nanstd(own, 0)], abs=1e-5)


def test_a_step_with_no_input_adds_nothing(hmp):
    steps = {"x": {}, "y": {"mean": "b * x", "sd": 1}}
    model = write_model(hmp, {"variables": {"b": {"mean": 0, "sd": 10}}, "each_step": steps, "data": "d.csv"})
    write_csv(hmp, x=[1, 2, 4], y=[2, 4, 9])
    whole = float(infer(hmp, model)["log_evidence"])
    write_csv(hmp, step=[1, 2, 4, 5], x=[1, 2, 4, "NA"], y=[2, 4, 9, 7])
    facts = infer(hmp, model, "--ahead", 1)
    assert (facts["exact"], float(facts["log_evidence"])) == ("true", approx(whole))
    assert moments(hmp, "b").ravel() == approx([46 / 21.01, 1 / 21.01])
    assert [row["variance"] for row in hmp.table("r.h5", "estimates") if row["variable"] == "y"][-2:] == ["0", "inf"]


def test_an_input_with_a_known_slope_is_estimated(hmp):
    steps = {"x": {}, "y": {"mean": "2 * x", "sd": 1}}
    infer(hmp, write_model(hmp, {"each_step": steps, "observed": {"x": [1, None], "y": [2, 6]}}))
    assert moments(hmp, "x")[:, 1] == approx([3, 0.25])


@pytest.mark.parametrize(("steps", "options"), [(40, ["--mode", "filter"]), (40, ["--lag", 2]), (9000, [])])
def test_a_sum_of_free_things_is_the_one_walk_that_it_amounts_to(hmp, steps, options):
    def solve(walks, mean):
        laws = {name: {"first": "flat", "mean": f"{name}(t-1)", "sd": sd} for name, sd in walks.items()}
        laws |= {"total": {"mean": mean, "sd": 0.1}, "y": {"mean": "total", "sd": 0.5}}
        infer(hmp, write_model(hmp, {"each_step": laws, "data": "d.csv"}), *options)
        return moments(hmp, "total")

    write_csv(hmp, y=np.random.default_rng(0).normal(size=steps).cumsum())
    alone = solve({"a": float(np.hypot(0.3 * 0.3, 1.7 * 0.7))}, "a")
    np.testing.assert_allclose(solve({"a": 0.3, "b": 0.7}, "0.3 * a + 1.7 * b"), alone, atol=1e-8)
    assert {row["variance"] for row in hmp.table("r.h5", "estimates") if row["variable"] in "ab"} == {"inf"}


def test_a_flat_start_that_is_never_read_favours_no_case(hmp):
    level = {"first": "flat", "given": "d", "cases": [{"mean": mean, "sd": 1} for mean in ("level(t-1)", 0)]}
    steps = {"d": {"states": 2}, "level": level, "y": {"mean": "level", "sd": 1}}
    infer(hmp, write_model(hmp, {"each_step": steps, "observed": {"y": [None, 5, 5]}}))
    assert chances(hmp, "d", step="2") == approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("a", "mean", "place"),
    [
        ("{mean: 0, sd: 1}", "a", "d.csv, line 4"),
        ("{states: [0.3, 5]}", "a", "d.csv, line 4"),
        ("{mean: 0, sd: 1}", "0.1 + 0.2", "d.csv, line 4"),
        ("{mean: 1, sd: 1}", "a^3", "impossible"),
    ],
)
def test_data_that_contradicts_a_law_with_no_noise(hmp, a, mean, place):
    model = hmp.write("m.yaml", f"each_step:\n  y: {{mean: {mean}, sd: 0}}\nvariables:\n  a: {a}\ndata: d.csv\n")
    write_csv(hmp, y=[0.3, 0.3])
    infer(hmp, model)
    write_csv(hmp, y=[0.3, 0.3, 2])
    message = hmp("infer", model, "-o", "r.h5", status=4).stderr
    assert "m.yaml, line 2" in message and place in message


def log_normal(x, variance):
    return -(x**2 / variance + np.log(2 * np.pi * variance)) / 2


@pytest.mark.parametrize("options", [(), ("--mode", "filter"), ("--messages", "mixture")])
def test_laws_with_no_noise_that_repeat_each_other_count_once(hmp, options):
    variables = {name: {"mean": 0, "sd": 1} for name in "ab"}
    steps = {"k": {}, "y": {"mean": "k * 0.1 * a + k * 0.3 * b", "sd": 0}}
    observed = {"k": [1, 3, 7], "y": [0.1, 0.3, 0.7]}
    facts = infer(hmp, write_model(hmp, {"variables": variables, "each_step": steps, "observed": observed}), *options)
    assert float(facts["log_evidence"]) == approx(log_normal(0.1, 0.1))
    assert moments(hmp, "a").ravel() == approx([0.1, 0.9])


@pytest.mark.parametrize("seed", [0, 1, 2, 10, 26, 199])  # in the last three, rounding alone is left of some slopes
def test_random_laws_with_no_noise(hmp, seed):
    random = np.random.default_rng(seed)
    laws = {}
    for name in "abcde":
        uses = [(parent, 0) for parent in [*"uv", *laws]] + [(parent, back) for parent in "abc" for back in (1, 2)]
        chosen = random.choice(len(uses), random.integers(1, 3), replace=False)
        laws[name] = {uses[i]: random.choice([0.3, 0.7, -1.1, 1]) for i in chosen}, float(random.random() < 0.25)
    unit = {"mean": 0, "sd": 1}
    steps = {}
    for name, (slopes, sd) in laws.items():
        terms = [f"{slope} * {parent}" + f"(t-{back})" * (back > 0) for (parent, back), slope in slopes.items()]
        steps[name] = {"mean": " + ".join(terms), "sd": sd} | ({"first": unit} if "(" in "".join(terms) else {})

    noises = iter(np.eye(37))  # each variable is a sum of these
    u, v = next(noises), next(noises)
    sums = {}
    for t in range(7):
        sums |= {("u", t): u, ("v", t): v}
        for name, (slopes, sd) in laws.items():
            sums[name, t] = next(noises)
            if all(back <= t for _, back in slopes):
                sums[name, t] = sd * sums[name, t] + sum(k * sums[of, t - back] for (of, back), k in slopes.items())
    truth = random.normal(size=37)
    observed = {name: [sums[name, t] @ truth if random.random() < 0.7 else None for t in range(7)] for name in "cde"}

    mean, covariance, evidence = np.zeros(37), np.eye(37), 0
    for row in (sums[name, t] for t in range(7) for name in "cde" if observed[name][t] is not None):
        if (variance := row @ covariance @ row) > 1e-11:
            miss, gain = row @ (truth - mean), covariance @ row / variance
            evidence += log_normal(miss, variance)
            mean, covariance = mean + gain * miss, covariance - np.outer(gain, row @ covariance)
    facts = infer(
        hmp, write_model(hmp, {"variables": {"u": unit, "v": unit}, "each_step": steps, "observed": observed})
    )
    assert float(facts["log_evidence"]) == approx(evidence)
    assert moments(hmp, "u").ravel() == approx([mean[0], covariance[0, 0]], abs=1e-8)


def test_a_long_orbit_with_no_noise_is_decided_by_two_readings(hmp):
    cos, sin = np.cos(0.3), np.sin(0.3)
    turned = [f"{cos} * p.x(t-1) - {sin} * p.y(t-1)", f"{sin} * p.x(t-1) + {cos} * p.y(t-1)"]
    place = {"components": ["x", "y"], "first": {"mean": 0, "sd": 1}, "mean": turned, "sd": 0}
    model = write_model(hmp, {"each_step": {"p": place, "y": {"mean": "p.x", "sd": 0}}, "data": "d.csv"})
    seen = np.cos(0.3 * np.arange(9000) + 1)
    write_csv(hmp, y=seen)
    assert float(infer(hmp, model, "--every", 1000)["log_evidence"]) == approx(
        log_normal(1, 1) - np.log(2 * np.pi * sin**2) / 2
    )
    seen[8500] += 1e-6
    write_csv(hmp, y=seen)
    assert "step 8501" in hmp("infer", model, "-o", "r.h5", status=4).stderr


@pytest.mark.parametrize("wet", [1, "level"])
def test_a_case_with_no_noise_gives_its_value_a_probability(hmp, wet):
    rain = {"given": "day", "cases": [{"mean": 0, "sd": 0}, {"mean": wet, "sd": 3}]}
    steps = {"day": {"states": 2, "table": [0.7, 0.3]}, "rain": rain}
    variables = {"level": {"mean": 1, "sd": 4}} if wet == "level" else {}
    facts = infer(hmp, write_model(hmp, {"variables": variables, "each_step": steps, "observed": {"rain": [0, 2, 0]}}))
    assert float(facts["log_evidence"]) == approx(np.log(0.7 * 0.3 * 0.7) + log_normal(1, 25 if variables else 9))


def test_curves_with_no_noise_that_say_the_same(hmp):
    variables = {"a": {"mean": 0, "sd": 1}}
    model = {"variables": variables, "each_step": {"y": {"mean": "exp(a)", "sd": 0}}, "observed": {"y": [2, 2, 2]}}
    assert float(infer(hmp, write_model(hmp, model))["log_evidence"]) == approx(log_normal(np.log(2), 1) - np.log(2))

    variables |= {"y": {"mean": "exp(a)", "sd": 0}, "z": {"mean": "exp(2 * a)", "sd": 0}}
    model = write_model(hmp, {"variables": variables, "observed": {"y": 2, "z": 4}})
    assert "has no log_evidence" in hmp("infer", model, "-o", "r.h5").stderr
    assert "log_evidence" not in hmp.facts("r.h5")


@pytest.mark.parametrize("mean", ["max(a - 9, 0)", "a^2 * (a > 9) / 100 - a^2 * (a < 9)"])
def test_a_root_that_is_not_found_is_neither_impossible_nor_an_answer(hmp, mean):
    variables = {"a": {"mean": 0, "sd": 1}, "y": {"mean": mean, "sd": 0}}
    model = write_model(hmp, {"variables": variables, "observed": {"y": 1}})
    assert "come near the data" in hmp("infer", model, "--messages", "mixture", "-o", "r.h5", status=3).stderr
    infer(hmp, model)  # a grid finds it
    assert moments(hmp, "a").ravel() == approx([10, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"step": [3, 1, 2], "s": [1, -999, 1]}, ["m.yaml, line", "-999", "d.csv, line 3"]),
        ({"step": [2, 1, 2], "s": [1, 1, 1]}, ["d.csv, line 4: step 2", "line 2"]),
        ({"step": [2, 3, 1], "a": [1, 2, 1]}, ["d.csv, line 3: a changes"]),
    ],
)
def test_bad_data_is_refused_by_its_line(hmp, columns, words):
    write_csv(hmp, **columns)
    model = {"variables": {"a": {"mean": 0, "sd": 1}}, "each_step": {"s": {}, "y": {"mean": "a", "sd": "s"}}}
    message = hmp.refusal("infer", write_model(hmp, model), "--data", "d.csv")
    assert all(word in message for word in words), message
