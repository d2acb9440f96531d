"""hmp learn, against closed forms, published figures and hmmlearn."""

import numpy as np
import pytest
import yaml
from pytest import approx
from sequence_models import EXAMPLES, chances, hidden_chain, infer, write_model


def learn(hmp, model, *options, **how):
    hmp("learn", model, *options, "-o", "f.yaml", **how)
    return yaml.safe_load((hmp.folder / "f.yaml").read_text())


def rows(table):
    return np.array(list(table.values()), float)


def write_csv(hmp, **columns):
    lines = [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]
    return hmp.write("d.csv", "\n".join(lines) + "\n")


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


def test_refusals(hmp):
    assert "nothing to learn;" in hmp.refusal("learn", EXAMPLES / "umbrella.yaml")
    model = hmp.write("m.yaml", (EXAMPLES / "switching.yaml").read_text().replace("sd: 0.3", "sd: 0.3, learn: sd"))
    assert "all discrete, or all linear" in hmp.refusal("learn", model)
    assert "would replace an input" in hmp.refusal("learn", model, "-o", model)
