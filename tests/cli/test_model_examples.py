"""The example model files, against their published answers or brute force."""

import numpy as np
import pytest
from pytest import approx
from sequence_models import EXAMPLES, Enumeration, chances, condition, infer, moments


def test_burglary(hmp):
    hmp("infer", EXAMPLES / "burglary.yaml")
    assert float(hmp.table("burglary.h5", "marginals")[0]["probability"]) == approx(0.284, abs=5e-4)
    infer(hmp, EXAMPLES / "burglary.yaml", "--set", "mary_calls=no", "--method", "enumerate")
    assert chances(hmp, "burglary", state="yes") == approx([0.00513], abs=1e-5)


def test_umbrella(hmp):
    infer(hmp, EXAMPLES / "umbrella.yaml")
    assert chances(hmp, "rain", state="yes") == approx([0.883, 0.883], abs=5e-4)
    infer(hmp, EXAMPLES / "umbrella.yaml", "--mode", "filter", "--ahead", 1)
    assert chances(hmp, "rain", state="yes") == approx([0.818, 0.883, 0.653], abs=5e-4)
    assert chances(hmp, "umbrella", state="yes") == approx([1, 1, 0.2 + 0.7 * 0.6533], abs=5e-4)
    infer(hmp, EXAMPLES / "umbrella.yaml", "--method", "bp")
    assert chances(hmp, "rain(1)", state="yes") == approx([0.883], abs=5e-4)


def test_candy(hmp):
    infer(hmp, EXAMPLES / "candy.yaml")
    assert chances(hmp, "flavour", step="4", state="lime") == approx([0.796], abs=5e-4)
    infer(hmp, EXAMPLES / "candy.yaml", "--task", "map")
    assert hmp.table("r.h5", "assignment")[0]["state"] == "all"
    infer(hmp, EXAMPLES / "candy.yaml", "--set", "bag=all")
    assert chances(hmp, "flavour", step="4", state="lime") == approx([1])


@pytest.mark.parametrize("lag", [None, 0, 2])
def test_local_level(hmp, lag):
    volumes = [1010, 1185, 1050, None, 890, 975, 820, 790]
    rows = [(0, {t - 1: 1}, 1000**0.5) if t else (1000, {}, 1e5) for t in range(8)] + [
        (0, {t: 1}, 100) for t in range(8)
    ]
    facts = infer(hmp, EXAMPLES / "local-level.yaml", *([] if lag is None else ["--lag", lag]))
    assert facts["exact"] == "true"
    found = moments(hmp, "level")
    for step in range(8):
        seen = {8 + t: v for t, v in enumerate(volumes) if v and (lag is None or t <= step + lag)}
        assert found[:, step] == approx(np.array(condition(rows, seen)[1:])[:, step], rel=1e-5)


def switching(steps):
    quotes = [10.1, 9.9, 10.2, 13.5, 11.0, None, 10.8, 10.7][:steps]

    def network(wild):
        prior = [0.9, 0.1][wild[0]] * np.array([[0.9, 0.1], [0.3, 0.7]])[wild[:-1], wild[1:]].prod()
        rows = [(10, {}, 2)] + [(0, {t - 1: 1}, 2) if wild[t] else (1, {t - 1: 0.9}, 0.1) for t in range(1, steps)]
        rows += [(0, {t: 1}, 0.3) for t in range(steps)]
        return prior, rows, {steps + t: quote for t, quote in enumerate(quotes) if quote}

    return Enumeration([2] * steps, network)


def test_switching_smoother(hmp):
    truth = switching(8)
    assert float(infer(hmp, EXAMPLES / "switching.yaml")["log_evidence"]) == approx(truth.log_evidence)
    assert chances(hmp, "regime", state="calm") == approx(truth.chances(), abs=1e-8)
    assert moments(hmp, "price") == approx(truth.moments[:, :8])
    assert moments(hmp, "quote", step="6")[:, 0] == approx(truth.moments[:, 13])


@pytest.mark.parametrize("lag", [0, 2])
def test_switching_filter(hmp, lag):
    infer(hmp, EXAMPLES / "switching.yaml", "--mode", "filter", "--lag", lag)
    truths = list(enumerate(switching(min(steps + lag, 8)) for steps in range(1, 9)))
    assert chances(hmp, "regime", state="calm") == approx([truth.chances()[t] for t, truth in truths], abs=1e-8)
    assert moments(hmp, "price") == approx(np.transpose([truth.moments[:, t] for t, truth in truths]))
    infer(hmp, EXAMPLES / "switching.yaml", "--lag", lag, "--messages", "particles")
    assert chances(hmp, "regime", state="calm") == approx([truth.chances()[t] for t, truth in truths], abs=0.05)
    assert moments(hmp, "price")[0] == approx([truth.moments[0, t] for t, truth in truths], abs=0.08)


def test_switching_likeliest(hmp):
    truth = switching(8)
    assert float(infer(hmp, EXAMPLES / "switching.yaml", "--task", "map")["log_map"]) == approx(
        np.log(truth.weights.max())
    )
    found = [row["state"] == "wild" for row in hmp.table("r.h5", "assignment")]
    assert found == list(truth.states[truth.weights.argmax()])


def test_switching_by_particles(hmp):
    truth = switching(8)
    assert infer(hmp, EXAMPLES / "switching.yaml", "--messages", "particles")["exact"] == "false"
    assert chances(hmp, "regime", state="calm") == approx(truth.chances(), abs=0.05)
    assert moments(hmp, "price")[0] == approx(truth.moments[0, :8], abs=0.08)


def mixed(steps):
    readings, movements = [16.2, 17.6, 19.3, 18.4][:steps], [1, 0, None, 1]

    def network(states):
        away, off = states[:steps], states[steps:]
        prior = 0.5 * np.array([[0.8, 0.2], [0.1, 0.9]])[away[:-1], away[1:]].prod()
        prior *= np.array([[0.9, 0.1], [0.2, 0.8]])[away, off].prod()
        prior *= np.prod(
            [[[0.7, 0.3], [0.05, 0.95]][a][m] for a, m in zip(away, movements, strict=False) if m is not None]
        )
        rows = [(0, {}, 0.5), (16, {}, 1)] + [(5 - 2 * off[t], {t: 0.8}, 0.4) for t in range(1, steps)]
        rows += [(0, {0: 1, 1 + t: 1}, 0.5) for t in range(steps)]
        return prior, rows, {1 + steps + t: reading for t, reading in enumerate(readings)}

    return Enumeration([2] * 2 * steps, network)


def test_mixed_network(hmp):
    truth = mixed(4)
    assert float(infer(hmp, EXAMPLES / "mixed.yaml")["log_evidence"]) == approx(truth.log_evidence)
    assert [*chances(hmp, "occupied", state="yes"), *chances(hmp, "heater", state="on")] == approx(truth.chances())
    assert np.hstack([moments(hmp, "bias"), moments(hmp, "temperature")]) == approx(truth.moments[:, :5])


def test_mixed_filter(hmp):
    infer(hmp, EXAMPLES / "mixed.yaml", "--mode", "filter")
    truths = [mixed(steps) for steps in range(1, 5)]
    assert chances(hmp, "occupied", state="yes") == approx([truth.chances()[t] for t, truth in enumerate(truths)])
    assert moments(hmp, "temperature")[0] == approx([truth.moments[0, 1 + t] for t, truth in enumerate(truths)])
    assert moments(hmp, "bias")[:, 0] == approx(truths[-1].moments[:, 0])


def test_goals(hmp):
    fixes = {0: (2, -4), 1: (11, 9), 3: (19, 8), 4: (33, 17)}

    def density(pull, axis):
        rows = [(pull, {t - 1: 0.9}, 3) if t else (0, {}, 5) for t in range(5)] + [(0, {t: 1}, 8) for t in range(5)]
        return condition(rows, {5 + t: fix[axis] for t, fix in fixes.items()})[0]

    weights = np.array([density(x, 0) * density(y, 1) for x, y in [(10, 0), (8, 6), (0, 10)]])
    infer(hmp, EXAMPLES / "goals.yaml")
    assert chances(hmp, "goal") == approx(weights / weights.sum())


def test_lattice(hmp):
    facts = infer(hmp, EXAMPLES / "lattice.yaml")
    arcs = hmp.table("r.h5", "arcs")
    lines = (EXAMPLES / "lattice.yaml").read_text().splitlines()
    weights = np.array([float(line.split()[-1][:-1]) for line in lines if "weight:" in line])

    def paths(node):
        leaving = [i for i, arc in enumerate(arcs) if arc["from"] == node]
        return [[i, *rest] for i in leaving for rest in paths(arcs[i]["to"])] if leaving else [[]]

    weighed = [(weights[path].prod(), path) for path in paths("0")]
    total = sum(weight for weight, _ in weighed)
    assert facts["best_path"] == "3 4 2"
    assert [i for i, arc in enumerate(arcs) if arc["best"] != "0"] == max(weighed)[1]
    assert [float(facts["log_evidence"]), float(facts["log_map"])] == approx(np.log([total, max(weighed)[0]]))
    shares = [sum(weight for weight, path in weighed if i in path) / total for i in range(len(arcs))]
    assert [float(arc["posterior"]) for arc in arcs] == approx(shares)
