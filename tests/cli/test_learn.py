"""hmp learn, against closed forms, published figures and hmmlearn."""

import numpy as np
import pytest
from pytest import approx
from sequence_models import EXAMPLES, chances, hidden_chain, infer, learn, write_csv, write_model


def rows(table):
    return np.array(list(table.values()), float)


def test_nile(hmp, data):
    fitted = learn(hmp, EXAMPLES / "local-level.yaml", "--data", data / "series" / "nile.csv")["each_step"]
    assert [fitted["volume"]["variance"], fitted["level"]["variance"]] == approx([15099, 1469.1], rel=0.002)
    infer(hmp, "f.yaml")
    assert hmp.table("r.h5", "estimates")[-1]["step"] == "1970"


def test_linear_gaussian_em_ends_at_a_maximum(hmp):
    random = np.random.default_rng(1)
    x = np.zeros(300)
    for t in range(1, 300):
        x[t] = 0.8 * x[t - 1] + 1 + random.normal()
    write_csv(hmp, y=np.where(random.random(300) < 0.1, np.nan, x + random.normal(0, 0.7, 300)))

    def model(offset, slope, q, r):
        state = {"first": {"mean": 0, "sd": 3}, "mean": f"{offset} + {slope} * x(t-1)", "variance": q}
        steps = {"x": state | {"learn": ["mean", "variance"]}, "y": {"mean": "x", "variance": r, "learn": "variance"}}
        return write_model(hmp, {"each_step": steps, "data": "d.csv"})

    fitted = learn(hmp, model(0, 0.5, 2, 2))["each_step"]
    words = fitted["x"]["mean"].split()
    best = np.array([float(words[0]), float(words[2]), fitted["x"]["variance"], fitted["y"]["variance"]])
    top = float(infer(hmp, "f.yaml")["log_evidence"])
    for nudge in [*np.eye(4), *-np.eye(4)]:
        assert float(infer(hmp, model(*best * (1 + 0.002 * nudge)))["log_evidence"]) < top


def test_every_stretch_of_a_long_sequence_is_counted_once(hmp):
    values = np.random.default_rng(0).normal(size=20000)
    write_csv(hmp, y=values)
    x = {"first": {"mean": 0, "sd": 1}, "mean": "0 * x(t-1)", "sd": 1, "learn": "sd"}
    model = write_model(hmp, {"each_step": {"x": x, "y": {"mean": "x", "sd": 1}}, "data": "d.csv"})
    sd = learn(hmp, model, "--rounds", 1, status=3)["each_step"]["x"]["sd"]
    assert sd**2 == approx(0.5 + np.mean(values[1:] ** 2) / 4, rel=1e-12)


def test_regression_with_a_covariance(hmp):
    random = np.random.default_rng(2)
    x = random.normal(size=50)
    y = np.outer(x, [2, -1]) + random.normal(size=(50, 2)) @ [[1, 0.5], [0, 1]] + [1e6, 0]
    write_csv(hmp, x=x, **{"y.a": y[:, 0], "y.b": y[:, 1]})
    law = {"components": ["a", "b"], "mean": ["1e6 + x", 0], "covariance": np.eye(2), "learn": ["mean", "covariance"]}
    fitted = learn(hmp, write_model(hmp, {"variables": {"x": {}, "y": law}}), "--data", "d.csv")["variables"]["y"]
    line = np.polyfit(x, y, 1)
    assert [eval(mean, {"x": 2}) for mean in fitted["mean"]] == approx(2 * line[0] + line[1], abs=1e-7)
    assert np.array(fitted["covariance"]) == approx(np.cov((y - np.outer(x, line[0])).T, bias=True))


def test_mixture(hmp):
    random = np.random.default_rng(3)
    low, high = random.normal(0, 1, 30), random.normal(50, 2, 70)
    write_csv(hmp, x=[*low, *high])
    parts = [{"weight": 0.5, "mean": mean, "sd": 10} for mean in (10, 40)]
    model = write_model(hmp, {"variables": {"x": {"mixture": parts, "learn": ["weight", "mean", "sd"]}}})
    fitted = learn(hmp, model, "--data", "d.csv")["variables"]["x"]["mixture"]
    for part, values in zip(fitted, (low, high), strict=True):
        assert list(part.values()) == approx([len(values) / 100, values.mean(), values.std()])


def test_priors_and_states_that_are_never_seen(hmp):
    write_csv(hmp, die=["a", "a", "a", "b"], coin=["h", "t", "h", "NA"])
    die = {"states": ["a", "b", "c"], "counts": 2, "learn": "table"}
    coin = {"states": ["h", "t"], "given": "die", "table": [[0.9, 0.1]] * 3, "learn": "table"}
    fitted = learn(hmp, write_model(hmp, {"variables": {"die": die, "coin": coin}}), "--data", "d.csv")["variables"]
    assert fitted["die"]["table"] == approx([4 / 7, 2 / 7, 1 / 7])
    assert rows(fitted["coin"]["table"]) == approx(np.array([[2 / 3, 1 / 3], [0.9, 0.1], [0.9, 0.1]]))
    assert "never meets coin in the case 'b'" in hmp("learn", "m.yaml", "--data", "d.csv").stderr
    assert "needs a table with `counts`" in hmp.refusal("learn", "m.yaml", "--data", "d.csv", "--posterior")

    model = write_model(hmp, {"variables": {"die": die}, "ignore": "coin"})
    assert learn(hmp, model, "--data", "d.csv", "--posterior")["variables"]["die"]["counts"] == [5, 3, 2]
    infer(hmp, "f.yaml")
    assert chances(hmp, "die") == approx([0.5, 0.3, 0.2])


@pytest.mark.parametrize("is_gaussian", [False, True])
def test_hmm_agrees_with_hmmlearn(hmp, is_gaussian):
    hmm = pytest.importorskip("hmmlearn.hmm")
    random = np.random.default_rng(4)
    options = {"n_iter": 3, "tol": -np.inf, "init_params": ""}
    peer = hmm.GaussianHMM(3, covars_prior=0, **options) if is_gaussian else hmm.CategoricalHMM(3, **options)
    peer.startprob_, peer.transmat_ = random.dirichlet([1] * 3), random.dirichlet([1] * 3, 3)
    if is_gaussian:
        peer.means_, peer.covars_, peer.n_features = np.array([[0.0], [1], [3]]), np.array([[1.0], [2], [0.5]]), 1
        cases = [{"mean": mean, "variance": variance} for mean, variance in [(0, 1), (1, 2), (3, 0.5)]]
        seen = {"given": "state", "cases": cases, "learn": ["mean", "variance"]}
    else:
        peer.emissionprob_ = random.dirichlet([1] * 4, 3)
        seen = {"states": 4, "given": "state", "table": peer.emissionprob_, "learn": "table"}
    lengths = [1, 2500, 37, 700]
    values = peer.sample(sum(lengths), random_state=1)[0]
    write_csv(hmp, sequence=np.repeat(range(4), lengths), seen=values[:, 0])
    chain = hidden_chain(peer.startprob_, peer.transmat_, learn="table")
    model = write_model(hmp, {"each_step": {"state": chain, "seen": seen}, "data": "d.csv"})

    evidence, posteriors = peer.score_samples(values, lengths)
    assert float(infer(hmp, model)["log_evidence"]) == approx(evidence, rel=1e-12)
    assert chances(hmp, "state") == approx(posteriors.ravel(), abs=1e-9)
    weight, path = peer.decode(values, lengths)
    assert float(infer(hmp, model, "--task", "map")["log_map"]) == approx(weight, rel=1e-12)
    if is_gaussian:  # with symbols, different paths can tie
        assert [int(row["state"]) for row in hmp.table("r.h5", "assignment")] == list(path)

    fitted = learn(hmp, model, "--rounds", 3, status=3)
    peer.fit(values, lengths)
    state, seen = fitted["each_step"].values()
    assert state["first"]["table"] == approx(peer.startprob_)
    assert rows(state["table"]) == approx(peer.transmat_)
    if is_gaussian:
        assert [case["mean"] for case in seen["cases"]] == approx(peer.means_.ravel())
        assert [case["variance"] for case in seen["cases"]] == approx(peer.covars_.ravel())
    else:
        assert rows(seen["table"]) == approx(peer.emissionprob_)
        assert learn(hmp, model, "--rounds", 3, status=3, ranks=2) == fitted


@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_inputs_that_are_missing_or_far_from_zero(hmp, origin):
    random = np.random.default_rng(5)
    x = np.arange(3000.0) % 200
    y = x / 100 + random.normal(size=3000)
    is_seen = random.random(3000) > 0.1
    write_csv(hmp, x=np.where(is_seen, origin + x, np.nan), y=y)
    law = {"mean": "0 * x", "sd": 1, "learn": ["mean", "sd"]}
    fitted = learn(hmp, write_model(hmp, {"variables": {"x": {}, "y": law}, "data": "d.csv"}))["variables"]["y"]
    line = np.polyfit(x[is_seen], y[is_seen], 1)
    assert [eval(fitted["mean"], {"x": origin + at}) for at in (0, 200)] == approx(np.polyval(line, [0, 200]), abs=1e-7)
    assert fitted["sd"] == approx(np.std((y - np.polyval(line, x))[is_seen]))


def test_a_law_that_the_data_never_meets_is_named(hmp):
    write_csv(hmp, x=["NA", 1], y=[2, "NA"])
    model = hmp.write("m.yaml", "variables:\n  x: {}\n  y: {mean: x, sd: 1, learn: mean}\ndata: d.csv\n")
    assert "line 3: the data says nothing" in hmp("learn", model, status=3).stderr


@pytest.mark.parametrize(
    ("laws", "what"),
    [
        ("a: {}, y: {mean: a, sd: 1.5, learn: sd}", "the spread of y"),
        ("a: {mean: 3, sd: 1, learn: mean}, y: {mean: 0 * a, sd: 1}", "the mean of a"),
        ("a: {mean: 2 * x, sd: 0}, y: {mean: x + a, sd: 1, learn: mean}", "the coefficient of a"),
        ("a: {states: 2, table: [0.3, 0.7], learn: table}, y: {mean: 0 * a, sd: 1}", "the probabilities of a"),
    ],
)
def test_a_parameter_in_which_the_likelihood_is_flat_is_no_fit(hmp, laws, what):
    write_csv(hmp, x=range(9), y=np.arange(9) % 4)
    model = hmp.write("m.yaml", f"variables: {{x: {{}}, {laws}}}\ndata: d.csv\n")
    assert f"the data does not decide {what}" in hmp("learn", model, status=3).stderr


def test_a_start_at_the_maximum_is_not_taken_for_a_flat_one(hmp):
    write_csv(hmp, x=[-1, 1, 49, 51])
    parts = [{"weight": 0.5, "mean": mean, "sd": 1} for mean in (0, 50)]
    model = {"variables": {"x": {"mixture": parts, "learn": ["weight", "mean", "sd"]}}, "data": "d.csv"}
    assert learn(hmp, write_model(hmp, model))["variables"]["x"]["mixture"] == [approx(part) for part in parts]

    write_csv(hmp, y=5 + np.tile([1.0, -1], 50))
    best = variances(learn(hmp, local_level(hmp, 1, 9)))
    assert variances(learn(hmp, local_level(hmp, *best))) == approx(best, abs=1e-5)


def local_level(hmp, q, r):
    level = {"first": "flat", "mean": "level(t-1)", "variance": q, "learn": "variance"}
    steps = {"level": level, "y": {"mean": "level", "variance": r, "learn": "variance"}}
    return write_model(hmp, {"each_step": steps, "data": "d.csv"})


def variances(fitted):
    return [law["variance"] for law in fitted["each_step"].values()]


def test_the_maximum_is_found_from_variances_that_are_far_too_small(hmp):
    random = np.random.default_rng(6)
    write_csv(hmp, y=1e6 * (0.3 * np.cumsum(random.normal(size=200)) + random.normal(size=200)))
    best = variances(learn(hmp, local_level(hmp, 1e11, 1e12)))
    for start in [(1, 1e12), (1e12, 1), (0, 1)]:
        assert variances(learn(hmp, local_level(hmp, *start))) == approx(best, rel=1e-3)


def test_a_maximum_at_a_variance_of_zero(hmp):
    y = 5 + np.tile([1.0, -1], 50)
    write_csv(hmp, y=y)
    assert variances(learn(hmp, local_level(hmp, 1, 9))) == approx([0, y.var(ddof=1)], abs=1e-5)


def test_the_mean_of_a_law_with_no_noise(hmp):
    y = 0.7 * np.arange(30) + np.random.default_rng(7).normal(size=30)
    write_csv(hmp, y=y, t=range(30))
    steps = {"t": {}, "trend": {"mean": "0 * t", "sd": 0, "learn": "mean"}, "y": {"mean": "trend", "sd": 1}}
    mean = learn(hmp, write_model(hmp, {"each_step": steps, "data": "d.csv"}))["each_step"]["trend"]["mean"]
    assert eval(mean, {"t": 10}) == approx(np.polyval(np.polyfit(range(30), y, 1), 10), abs=0.01)


def test_a_likelihood_with_no_maximum_is_no_fit(hmp):
    def complaint(model):
        return hmp("learn", model, "--data", "d.csv", "-o", "f.yaml", status=3).stderr

    x = np.random.default_rng(8).normal(size=50)
    write_csv(hmp, x=[*x, 40])
    parts = [{"weight": 0.5, "mean": mean, "sd": 5} for mean in (0, 30)]
    model = write_model(hmp, {"variables": {"x": {"mixture": parts, "learn": ["mean", "sd"]}}})
    assert "x in the case '1' fits its data exactly" in complaint(model)

    write_csv(hmp, **{"v.a": x, "v.b": 2 * x})
    law = {"components": ["a", "b"], "mean": 0, "covariance": np.eye(2), "learn": "covariance"}
    assert "covariance is singular" in complaint(write_model(hmp, {"variables": {"v": law}}))

    write_csv(hmp, y=[3] * 20)
    assert "collapses to 0" in complaint(local_level(hmp, 1, 1))


def test_a_probability_that_starts_near_zero_still_grows(hmp):
    write_csv(hmp, x=[*np.linspace(-1, 1, 50), *np.linspace(1, 3, 50)])
    parts = [{"weight": 1, "mean": 0, "sd": 1}, {"weight": 1e-60, "mean": 2, "sd": 1}]
    model = write_model(hmp, {"variables": {"x": {"mixture": parts, "learn": "weight"}}, "data": "d.csv"})
    assert learn(hmp, model)["variables"]["x"]["mixture"][1]["weight"] == approx(0.5, abs=1e-4)


def test_refusals(hmp):
    assert "nothing to learn;" in hmp.refusal("learn", EXAMPLES / "umbrella.yaml")
    model = hmp.write("m.yaml", (EXAMPLES / "switching.yaml").read_text().replace("sd: 0.3", "sd: 0.3, learn: sd"))
    assert "all discrete, or all linear" in hmp.refusal("learn", model)
    assert "would replace an input" in hmp.refusal("learn", model, "-o", model)
