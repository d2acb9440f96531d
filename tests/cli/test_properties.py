"""What must change nothing: the origin, the units, the order of rows, and the numbering of a random graph."""

from dataclasses import dataclass

import graphs
import numpy as np
import pytest

NOISE, SD = 0.4, 3.0
TIME_POWER = {"constant_velocity": 1.5, "random_walk": 0.5}  # in the unit of each motion's noise


@dataclass
class Frame:
    """How a user might have written the same fixes down."""

    metre: float = 1
    second: float = 1
    origin: float = 0
    epoch: int = 0


def random_fixes(seed, agents=6, steps=60):
    """Agents, whole seconds and positions, from the constant-velocity model, and the true positions."""
    draw = np.random.default_rng(seed)
    gaps = draw.integers(1, 9, (agents, steps, 1))
    kicks = draw.normal(0, NOISE, (agents, steps, 2)) * gaps**0.5
    moves = gaps * (kicks.cumsum(1) - kicks / 2) + draw.normal(0, NOISE, kicks.shape) * (gaps**3 / 12) ** 0.5
    truth = (moves.cumsum(1) + draw.normal(0, 300, (agents, 1, 2))).reshape(-1, 2)
    return np.repeat(range(agents), steps), gaps.cumsum(1).ravel(), truth + draw.normal(0, SD, truth.shape), truth


def write_fixes(hmp, header, agents, times, positions, order=None):
    rows = [f"{a},{t:.15g},{x:.17g},{y:.17g}\n" for a, t, (x, y) in zip(agents, times, positions, strict=True)]
    hmp.write("fixes.csv", header + "\n" + "".join(rows if order is None else np.array(rows)[order]))


def tracks(hmp, names, *options):
    hmp("track", "fixes.csv", *options, "-o", "out.h5")
    return np.array([graphs.column(hmp.folder / "out.h5", f"tracks/{name}") for name in names]).T


def stated(motion, frame):
    noise = NOISE * frame.metre / frame.second ** TIME_POWER[motion]
    return "--motion", motion, "--noise", noise, "--sd", SD * frame.metre


MODELS = {
    "constant velocity": lambda frame: stated("constant_velocity", frame),
    "random walk": lambda frame: stated("random_walk", frame),
    "filter": lambda frame: (*stated("constant_velocity", frame), "--mode", "filter"),
    "lag": lambda frame: (*stated("constant_velocity", frame), "--lag", 16 * frame.second),
    "learnt noise": lambda _: ("--motion", "constant_velocity"),
    "adaptive": lambda _: (),
    "adaptive filter": lambda _: ("--mode", "filter"),
}
FRAMES = {
    "origin": Frame(origin=2e7, epoch=1_700_000_000),
    "kilometres": Frame(metre=1e-3),
    "decimetres": Frame(metre=10),  # any smaller, and the wide prior on a first velocity, in m/s, would show
    "sixty-fourths of a second": Frame(second=64),
    "sixty-fours of seconds": Frame(second=1 / 64),
}


@pytest.mark.parametrize("model", MODELS)
def test_neither_origin_nor_units_nor_row_order_change_a_track(hmp, model):
    agents, times, positions, _ = random_fixes(seed=len(model))

    def solve(frame, order=None):
        placed = positions * frame.metre + frame.origin
        write_fixes(hmp, "agent,time,x,y", agents, times * frame.second + frame.epoch, placed, order)
        found = tracks(hmp, ("x", "y", "var_x"), *MODELS[model](frame))
        return (found[:, :2] - frame.origin) / frame.metre, np.sqrt(found[:, 2:]) / frame.metre

    means, sds = solve(Frame())
    np.testing.assert_array_equal(solve(Frame(), np.random.default_rng(0).permutation(len(times)))[0], means)
    for name, frame in FRAMES.items():
        other_means, other_sds = solve(frame)
        assert np.max(np.abs(other_means - means) / sds) < 1e-3, name
        np.testing.assert_allclose(other_sds, sds, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize("model", ["constant velocity", "adaptive"])
def test_turning_the_earth_turns_a_track(hmp, model):
    agents, times, positions, _ = random_fixes(seed=1)

    def solve(longitude):
        places = positions / 1e5 + (longitude, 70)
        places[:, 0] = (places[:, 0] + 180) % 360 - 180
        write_fixes(hmp, "agent,time,lon,lat", agents, times, places)
        found = tracks(hmp, ("longitude", "latitude", "vx", "var_x"), *MODELS[model](Frame()))
        found[:, 0] = (found[:, 0] - longitude + 180) % 360 - 180
        return found * (1e5, 1e5, 1, 1)

    np.testing.assert_allclose(solve(180), solve(31), atol=1e-3)


@pytest.mark.parametrize("model", ["constant velocity", "filter", "lag", "learnt noise", "adaptive"])
def test_intervals_cover_what_they_claim(hmp, model):
    agents, times, positions, truth = random_fixes(seed=2, agents=50, steps=200)
    write_fixes(hmp, "agent,time,x,y", agents, times, positions)
    found = tracks(hmp, ("x", "y", "var_x", "var_y"), *MODELS[model](Frame()))
    misses = np.abs(found[:, :2] - truth) / np.sqrt(found[:, 2:])
    assert np.mean(misses < 1.96) == pytest.approx(0.95, abs=0.015)
    assert np.mean(misses < 0.6745) == pytest.approx(0.5, abs=0.03)


def random_graph(seed):
    draw = np.random.default_rng(seed)
    states = draw.integers(1, 5, 10)
    scopes = [draw.choice(len(states), draw.integers(1, 4), replace=False) for _ in range(16)]
    return states, [(scope, draw.gamma(0.5, size=states[scope])) for scope in scopes]


@pytest.mark.parametrize("seed", range(3))
def test_neither_numbering_nor_scale_changes_an_exact_answer(hmp, seed):
    states, factors = random_graph(seed)
    wanted, log_evidence = graphs.enumerated(states, factors)
    draw = np.random.default_rng(seed)
    renamed, scales = draw.permutation(len(states)), draw.uniform(-200, 200, len(factors))
    other = [(renamed[scope[::-1]], table.T * np.exp(s)) for (scope, table), s in zip(factors, scales, strict=True)]
    other_states = states[np.argsort(renamed)]
    graph = graphs.write_graph(hmp.folder / "graph.h5", other_states, other[::-1])
    for options in [("exact",), ("exact", "--parts", 4), ("enumerate",), ("edbp",), ("gbp",), ("auto",)]:
        hmp("infer", graph, "--method", *options, "-o", "out.h5")
        found = np.split(graphs.column(hmp.folder / "out.h5"), other_states.cumsum())
        np.testing.assert_allclose(np.concatenate([found[v] for v in renamed]), wanted, atol=1e-9, err_msg=str(options))
        assert float(hmp.facts("out.h5")["log_evidence"]) == pytest.approx(log_evidence + scales.sum(), abs=1e-8)
