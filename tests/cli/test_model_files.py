"""Model files: what they can say, the data that they read, and what they refuse."""

import h5py
import numpy as np
import pytest
from pytest import approx
from sequence_models import EXAMPLES, chances, condition, forward_backward, hidden_chain, infer, moments, write_model

UMBRELLA = (EXAMPLES / "umbrella.yaml").read_text()


def random_hmm(hmp, states, steps):
    """Writes m.yaml and returns its first, moves and each step's likelihoods."""
    random = np.random.default_rng(states)
    first, moves = random.dirichlet([1] * states), random.dirichlet([1] * states, states)
    emissions, values = random.dirichlet([1] * 3, states), random.integers(4, size=steps)
    seen = {"states": 3, "given": "state", "table": emissions}
    write_model(hmp, {"each_step": {"state": hidden_chain(first, moves), "seen": seen}, "data": "d.csv"})
    hmp.write("d.csv", "seen\n" + "".join(f"{value if value < 3 else 'NA'}\n" for value in values))
    return first, moves, np.vstack([emissions.T, np.ones(states)])[values]


@pytest.mark.parametrize(("states", "steps"), [(2, 9000), (3, 1500), (4, 5000), (37, 2000)])
def test_a_long_chain_is_solved_again_from_checkpoints(hmp, states, steps):
    first, moves, likelihoods = random_hmm(hmp, states, steps)
    posteriors, evidence = forward_backward(first, moves, likelihoods)
    facts = infer(hmp, "m.yaml", "--every", 7, "--query", "state")
    assert float(facts["log_evidence"]) == approx(evidence, rel=1e-12)
    assert chances(hmp, "state") == approx(posteriors[::7].ravel(), abs=1e-12)

    best = np.log(first * likelihoods[0])
    for likelihood in likelihoods[1:]:
        best = (best[:, None] + np.log(moves)).max(axis=0) + np.log(likelihood)
    infer(hmp, "m.yaml", "--task", "map", "--query", "state")
    path = np.array([int(row["state"]) for row in hmp.table("r.h5", "assignment")])
    weights = [first[path[0]], *moves[path[:-1], path[1:]], *likelihoods[range(steps), path]]
    assert np.log(weights).sum() == approx(best.max(), rel=1e-12)


@pytest.mark.parametrize("states", [2, 3, 4, 5])
@pytest.mark.parametrize("gap", [1, 30])  # between the means; at 30, most weights are out of the range of doubles
def test_a_chain_that_only_moves_on(hmp, states, gap):
    moves = 0.999 * np.eye(states) + 0.001 * np.eye(states, k=1)
    moves[-1, -1] = 1
    values = gap * (np.arange(1500) * states // 1500) + np.random.default_rng(0).normal(size=1500)
    seen = {"given": "state", "cases": [{"mean": gap * state, "sd": 1} for state in range(states)]}
    steps = {"state": hidden_chain(np.eye(states)[0], moves), "seen": seen}
    model = write_model(hmp, {"each_step": steps, "observed": {"seen": values}})

    logs = -((values[:, None] - gap * np.arange(states)) ** 2 + np.log(2 * np.pi)) / 2
    with np.errstate(divide="ignore"):
        log_moves, past = np.log(moves), [np.log(np.eye(states)[0]) + logs[0]]
    best, future = past[0], [np.zeros(states)]
    for early, late in zip(logs[1:], logs[:0:-1], strict=True):
        best = (best[:, None] + log_moves).max(axis=0) + early
        past.append(np.logaddexp.reduce(past[-1][:, None] + log_moves) + early)
        future.append(np.logaddexp.reduce(log_moves + late + future[-1], axis=1))
    evidence = np.logaddexp.reduce(past[-1])
    assert float(infer(hmp, model)["log_evidence"]) == approx(evidence, rel=1e-12)
    assert chances(hmp, "state") == approx(np.exp(np.add(past, future[::-1]) - evidence).ravel(), abs=1e-9)
    assert float(infer(hmp, model, "--task", "map")["log_map"]) == approx(best.max(), rel=1e-12)
    path = np.array([int(row["state"]) for row in hmp.table("r.h5", "assignment")])
    assert log_moves[path[:-1], path[1:]].sum() + logs[range(1500), path].sum() == approx(best.max(), rel=1e-12)


@pytest.mark.parametrize("lag", [None, 0, 2])
def test_a_long_gaussian_sequence_is_solved_again_from_checkpoints(hmp, lag):
    """The model forgets quickly, so steps far from the ends are as they would be in a short part of it."""
    values = np.random.default_rng(0).normal(size=17000)
    hmp.write("d.csv", "y\n" + "\n".join("NA" if t % 4096 == 4095 else str(y) for t, y in enumerate(values)))
    x = {"first": {"mean": 0, "sd": 1}, "mean": "0.4 * x(t-1) - 0.2 * x(t-2)", "sd": 1}
    steps = {"x": x, "y": {"mean": "x + shift", "sd": 1}}
    model = write_model(hmp, {"variables": {"shift": {"mean": 2, "sd": 0}}, "each_step": steps, "data": "d.csv"})
    infer(hmp, model, "--query", "x,shift", *([] if lag is None else ["--lag", lag]))
    with h5py.File(hmp.folder / "r.h5") as file:
        found = np.array([file["estimates"][name][:] for name in ("mean", "variance")])
    assert found[:, 0] == approx([2, 0])
    rows = [(0, {t - 1: 0.4, t - 2: -0.2} if t > 1 else {}, 1) for t in range(60)] + [(2, {t: 1}, 1) for t in range(60)]
    for step in [*range(8188, 8196), 16383, 16384]:
        known = range(step - 30, step + (30 if lag is None else lag + 1))
        seen = {90 + t - step: values[t] for t in known if t % 4096 != 4095}
        assert found[:, 1 + step] == approx(np.array(condition(rows, seen)[1:])[:, 30], abs=1e-9)


def test_lag(hmp):
    first, moves, likelihoods = random_hmm(hmp, 3, 20)
    infer(hmp, "m.yaml", "--lag", 3)
    expected = [forward_backward(first, moves, likelihoods[: t + 4])[0][t] for t in range(20)]
    assert chances(hmp, "state") == approx(np.ravel(expected))


def test_a_state_that_was_all_but_ruled_out_can_come_back(hmp):
    seen = {"given": "state", "cases": [{"mean": 0, "sd": 1}, {"mean": 100, "sd": 1}]}
    steps = {"state": hidden_chain([0.5, 0.5], np.eye(2)), "seen": seen}
    infer(hmp, write_model(hmp, {"each_step": steps, "observed": {"seen": [0, 100, 50.01, "~"]}}))
    share = 1 / (1 + np.exp(-1))
    assert chances(hmp, "state", state="1") == approx([share] * 4)
    assert moments(hmp, "seen", step="4")[:, 0] == approx([100 * share, 1 + 1e4 * share * (1 - share)])


def test_a_dynamic_network_agrees_with_its_unrolled_one(hmp):
    random = np.random.default_rng(0)

    def law(states, given, cases, **more):
        return {"states": states, "given": given, "table": random.dirichlet([1] * states, cases)} | more

    steps = {
        "a": law(2, ["a(t-1)", "b(t-2)", "kind"], 12, first=[0.3, 0.7]),
        "b": law(3, ["a", "b(t-1)"], 6, first={"given": "a", "table": random.dirichlet([1] * 3, 2)}),
        "c": law(2, ["b", "a"], 6),
    }
    observed = {name: [str(value).replace("2", "~") for value in random.integers(3, size=1100)] for name in "ac"}
    factors = [{"weight": "1 + b * a(t-1)"}, {"require": "b != 2 or b(t-1) != 2"}]
    model = {"variables": {"kind": {"states": 2}}, "each_step": steps, "factors": factors, "observed": observed}
    write_model(hmp, model)
    for task, table, key in [("marginals", "marginals", "log_evidence"), ("map", "assignment", "log_map")]:
        options = ["--task", task, "--set", "kind=1"] if task == "map" else []
        if task == "map":  # a sweep sums over what is missing of c, where a network would choose it
            write_model(hmp, model | {"observed": observed | {"c": [0, 1] * 550}})
        swept = float(infer(hmp, "m.yaml", *options)[key])
        found = [float(row.get("probability", 0)) for row in hmp.table("r.h5", table)]
        assert float(infer(hmp, "m.yaml", *options, "--method", "exact")[key]) == approx(swept, rel=1e-12)
        if task == "marginals":
            assert found == approx([float(row["probability"]) for row in hmp.table("r.h5", table)], abs=1e-10)


def test_formulas(hmp):
    formulas = {
        "-2^2 + 2^3^2 - 8/2/2": 506,
        "max(a, 1) * min(-a, 1) + hypot(3, 4)": -4,
        "(a > 2 and not a >= 4) + (a == 1 or a != 3)": 1,
        "exp(log(a)) + sqrt(abs(-4)) + sin(pi/2) + cos(0) + tan(0) + tanh(0) + atan2(0, 1) + 1e-1": 7.1,
    }
    variables = {f"v{i}": {"mean": formula, "sd": 1} for i, formula in enumerate(formulas)}
    infer(hmp, write_model(hmp, {"constants": {"a": "6/2"}, "variables": variables}))
    assert [float(row["mean"]) for row in hmp.table("r.h5", "estimates")] == approx(list(formulas.values()))


def on_a_grid(log_density):
    x = np.linspace(-6, 6, 4801)
    weights = np.exp(log_density(x) - x * x / 2)
    mean = np.average(x, weights=weights)
    return [mean, np.average((x - mean) ** 2, weights=weights)]


@pytest.mark.parametrize(
    ("rest", "log_density"),
    [
        ("  y: {mean: x^2 + x, sd: 0.5}\nobserved: {y: 2}", lambda x: -2 * (x * x + x - 2) ** 2),
        ("  y: {mean: 0, sd: exp(x)}\nobserved: {y: 3}", lambda x: -x - 4.5 * np.exp(-2 * x)),
        ("factors: [require: x > 0.5]", lambda x: np.where(x > 0.5, 0, -np.inf)),
        (
            "  y: {mixture: [{weight: 0.9, mean: x, sd: 1}, {weight: 0.1, mean: 0, sd: 9}]}\nobserved: {y: 4}",
            lambda x: np.log(0.9 * np.exp(-((x - 4) ** 2) / 2) + 0.1 / 9 * np.exp(-8 / 81)),
        ),
    ],
)
def test_factors_that_are_not_gaussian(hmp, rest, log_density):
    infer(hmp, hmp.write("m.yaml", "variables:\n  x: {mean: 0, sd: 1}\n" + rest), "--particles", 200000)
    assert moments(hmp, "x")[:, 0] == approx(on_a_grid(log_density), abs=0.05)


def test_linearising_uses_the_derivative(hmp):
    model = "variables:\n  x: {mean: 1, sd: 10}\n  y: {mean: x^3 + exp(x) / 2, sd: 0.01}\nobserved: {y: 11.694528}"
    infer(hmp, hmp.write("m.yaml", model), "--refit", "linearise")
    assert moments(hmp, "x")[:, 0] == approx([2, (0.01 / (12 + np.exp(2) / 2)) ** 2], rel=1e-3)


def test_a_nonlinear_filter(hmp):
    values = [0.4, 1.9, 2.6, 0.7, 3.0]
    steps = {
        "x": {"first": {"mean": 1, "sd": 1}, "mean": "sin(x(t-1)) + 0.5", "sd": 0.7},
        "y": {"mean": "x^2", "sd": 1},
    }
    model = write_model(hmp, {"each_step": steps, "observed": {"y": values}})
    infer(hmp, model, "--mode", "filter", "--messages", "particles", "--particles", 20000)
    x = np.linspace(-5, 5, 500)
    belief, means = np.exp(-((x - 1) ** 2) / 2), []
    for value in values:
        belief = belief * np.exp(-((x * x - value) ** 2) / 2)
        means.append(np.average(x, weights=belief))
        belief = np.exp(-(((x[:, None] - np.sin(x) - 0.5) / 0.7) ** 2) / 2) @ belief
    assert moments(hmp, "x")[0] == approx(means, abs=0.05)


def test_a_hyperprior_and_a_partly_seen_vector(hmp):
    pair = {"components": ["a", "b"], "mean": ["centre", 0], "covariance": [[1, 0.5], [0.5, 1.25]]}
    model = {"variables": {"centre": {"mean": 0, "sd": 3}}, "each_step": {"pair": pair}}
    facts = infer(hmp, write_model(hmp, model | {"observed": {"pair": [[2, 1], ["~", 3]]}}), "--mode", "filter")
    rows = [(0, {}, 3), (0, {0: 1}, 1), (0, {0: -0.5, 1: 0.5}, 1), (0, {0: 1}, 1), (0, {0: -0.5, 3: 0.5}, 1)]
    density, *expected = condition(rows, {1: 2, 2: 1, 4: 3})
    assert float(facts["log_evidence"]) == approx(np.log(density))
    assert moments(hmp, "centre")[:, 0] == approx(np.array(expected)[:, 0])
    assert moments(hmp, "pair", step="2", component="a")[:, 0] == approx(np.array(expected)[:, 3])


def test_the_kinds_of_tracking(hmp):
    model = """
variables:
  beacon: {components: [x, y], mean: [100, 0], sd: 0}
each_step:
  bot: {components: [x, y]}
  east: {}
  distance: {}
factors:
  - {kind: random_walk, on: [bot(t-1), bot], dt: 4, noise: 0.5%s}
  - {kind: position, on: bot, x: east, y: 0, sd: 1}
  - {kind: range, on: [bot, beacon], distance: distance, sd: 1}
  - {kind: proximity, on: [bot, beacon], range: 200, near: 1}
  - {kind: inside, on: bot, corners: [[-50, -50], [50, -50], [0, 80]]}
observed: {east: [0, ~], distance: [~, 97]}
"""
    infer(hmp, hmp.write("m.yaml", model % ""))
    assert moments(hmp, "bot", component="x") == approx(np.array([[1, 2], [2 / 3, 2 / 3]]), abs=0.1)
    infer(hmp, hmp.write("m.yaml", model % ", walls: [[0.5, -90, 0.5, 90]]"), "--messages", "particles")
    assert moments(hmp, "bot", component="x")[0, 0] > 1.05


def test_data_in_any_order_and_format(hmp):
    model = hmp.write("m.yaml", UMBRELLA + "ignore: note\n")
    hmp.write("clean.csv", "sequence,umbrella\n7,yes\n7,NA\n7,no\n9,no\n9,yes\n9,yes\n")
    hmp.write(
        "untidy.csv", "\ufeffnote;step;umbrella;sequence\r\nx;3;No;7\r\n;2;yes;9\r\n;1;no;9\r\n;1;yes;7\r\n;3;yes;9"
    )
    with h5py.File(hmp.folder / "long.h5", "w") as file:
        file["umbrella"], file["sequence"] = [0, np.nan, 1, 1, 0, 0], [7, 7, 7, 9, 9, 9]
    with h5py.File(hmp.folder / "wide.h5", "w") as file:
        file["umbrella"] = [[0, -1, 1], [1, 0, 0]]
        file["umbrella"].attrs["_FillValue"] = -1
    likelihoods = np.array([[0.9, 0.2], [0.1, 0.8], [1, 1]])[[[0, 2, 1], [1, 0, 0]]]
    expected = [forward_backward(0.5, np.array([[0.7, 0.3], [0.3, 0.7]]), sequence)[0] for sequence in likelihoods]
    for name in ("clean.csv", "untidy.csv", "long.h5", "wide.h5"):
        infer(hmp, model, "--data", name)
        assert chances(hmp, "rain") == approx(np.ravel(expected)), name


@pytest.mark.parametrize(
    ("example", "name"), [("umbrella", "umbrella"), ("local-level", "volume"), ("switching", "quote")]
)
def test_ranks_change_no_bit(hmp, example, name):
    random = np.random.default_rng(0)
    lengths = random.integers(1, 300, 40) if example != "switching" else [1, 5, 3]
    values = random.choice(["yes", "no"] if example == "umbrella" else ["9", "10", "NA"], sum(lengths))
    lines = map("s{},{}\n".format, np.repeat(range(len(lengths)), lengths), values)
    hmp.write("d.csv", f"sequence,{name}\n" + "".join(lines))
    results = []
    for ranks in (1, 3):
        facts = infer(hmp, EXAMPLES / f"{example}.yaml", "--data", "d.csv", "--ahead", 1, ranks=ranks)
        results.append((facts["log_evidence"], hmp.bits("r.h5")))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "given: rain\n",
            "given: rian\n",
            "line 11, column 5: there is no variable or constant called 'rian'; did you mean 'rain'?",
        ),
        ("first:", "frist:", "line 6, column 5: unknown key 'frist'; did you mean 'first'?"),
        ("    first: [0.5, 0.5]\n", "", "line 4, column 3: rain depends on an earlier step, so it needs `first`"),
        ("rain(t-1)", "rain", "rain cannot depend on itself"),
        ("rain(t-1)", "rain[t-1]", "an earlier step is x(t-1)"),
        ("rain(t-1)", "umbrella", "umbrella must be declared before"),
        ("[0.9, 0.1]", "[0.9, 0.2]", "sum to 1.1, not 1"),
        (", no: [0.2, 0.8]", "", "the case 'no' is missing"),
        ("[yes, yes]", "[yes, yse]", "'yse' is no state of umbrella; did you mean 'yes'?"),
        ("observed:", "factors: [require: rain + ]\nobserved:", "a number or a name was expected at the end"),
        ("observed:", "factors: [require: " + "(" * 99 + "]\nobserved:", "nested too deeply"),
    ],
)
def test_mistakes_in_a_model(hmp, old, new, message):
    assert message in hmp.refusal("infer", hmp.write("m.yaml", UMBRELLA.replace(old, new)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("umbrela,step\nyes,1\n", "did you mean 'umbrella'?"),
        ("umbrella\nyes\nmaybe\n", "is no state of umbrella"),
        ("umbrella\nyes\n\nno\n", "could be a step with nothing observed"),
        ("step,umbrella\n1,yes\n1,no\n", "step 1 of the data has two rows"),
        ("step,umbrella\n1,yes\n1e12,no\n", "steps must count by 1"),
    ],
)
def test_mistakes_in_data(hmp, data, message):
    assert message in hmp.refusal("infer", EXAMPLES / "umbrella.yaml", "--data", hmp.write("d.csv", data))


def test_impossible_evidence_and_cycles(hmp):
    assert "rules out the data" in hmp("infer", EXAMPLES / "candy.yaml", "--set", "bag=none", status=4).stderr
    looped = (EXAMPLES / "lattice.yaml").read_text().replace("from: 3, to: 4", "from: 3, to: 1")
    assert "cycle" in hmp.refusal("infer", hmp.write("m.yaml", looped))
