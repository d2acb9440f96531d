"""Loopy belief propagation: its answers, its honesty about them, and its parts."""

import numpy as np
import pytest
from graphs import column, enumerated, log_joint, read_groups, refusal, textbook_bp, write_graph, write_groups

EQUAL, UNEQUAL = np.eye(2), 1 - np.eye(2)


def bp(hmp, graph, *options, **how):
    """Returns the marginals or the assignment, and the facts of the run."""
    hmp("infer", graph, "--method", "bp", "-o", "out.h5", *options, **how)
    name = "assignment/state" if "map" in options else "marginals/probability"
    return column(hmp.folder / "out.h5", name), hmp.facts("out.h5")


def random_table(random, shape, kind):
    if kind == "extreme":
        return 10.0 ** random.uniform(-300, 300, shape)
    table = random.integers(1, 3, shape).astype(float) if kind == "ties" else random.uniform(0.2, 1, shape)
    if kind == "zeros":
        table.flat[1:] *= random.random(table.size - 1) > 0.2
    return table


def random_forest(seed, kind):
    random = np.random.default_rng(seed)
    states, scopes = [int(size) for size in random.permutation([1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 2, 2])], [(), (0,), (0,)]
    next_variable = 1
    while next_variable < len(states) - 1:
        fresh = range(next_variable, min(next_variable + random.integers(1, 4), len(states) - 1))
        scopes += [random.permutation([random.integers(next_variable), *fresh]), (fresh[0],)]
        next_variable = fresh.stop
    return states, [(scope, random_table(random, [states[v] for v in scope], kind)) for scope in scopes]


@pytest.mark.parametrize("parts", [1, 4])
@pytest.mark.parametrize("kind", ["mild", "zeros", "extreme", "ties"])
@pytest.mark.parametrize("seed", range(3))
def test_forests_match_enumeration(hmp, seed, kind, parts):
    graph = random_forest(seed, kind)
    path = write_graph(hmp.folder / "forest.h5", *graph)
    marginals, facts = bp(hmp, path, "--parts", parts)
    expected, log_evidence = enumerated(*graph)
    np.testing.assert_allclose(marginals, expected, atol=1e-8)
    assert float(facts["log_evidence"]) == pytest.approx(log_evidence, abs=1e-7)
    assert facts["exact"] == ("true" if parts == 1 else "false")

    assignment, facts = bp(hmp, path, "--parts", parts, "--task", "map")
    joint = log_joint(*graph)
    assert joint[tuple(assignment)] == pytest.approx(joint.max(), abs=1e-9)
    assert float(facts["log_map"]) == pytest.approx(joint.max(), abs=1e-9)


SHAPES = {"2x2": (2, 2), "3x3": (3, 3), "4x4": (4, 4), "2x2x2": (2, 2, 2), "2x5x3": (2, 5, 3)}


@pytest.mark.parametrize("kind", ["mild", "zeros"])
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_loopy_graphs_match_the_textbook(hmp, shape, kind):
    random = np.random.default_rng(len(shape))
    states = list(shape) * 14
    scopes = [[len(shape) * random.integers(14) + slot for slot in range(len(shape))] for _ in range(20)]
    scopes += scopes[:2]
    scopes += [[v] for v in range(len(states))]
    factors = [(scope, random_table(random, [states[v] for v in scope], kind)) for scope in scopes]
    expected, log_evidence = textbook_bp(states, factors)
    path = write_graph(hmp.folder / "graph.h5", states, factors)
    for options in [], ["--parts", 5], ["--damping", 0.6]:
        marginals, facts = bp(hmp, path, *options)
        np.testing.assert_allclose(marginals, expected, atol=1e-7)
        assert float(facts["log_evidence"]) == pytest.approx(log_evidence, abs=1e-7)
        assert facts["exact"] == "false"


@pytest.mark.parametrize("kind", ["mild", "zeros", "extreme"])
def test_a_lone_table_with_long_rows_matches_enumeration(hmp, kind):
    random = np.random.default_rng(0)
    states = [19, 3, 37]
    factors = [(scope, random_table(random, [states[v] for v in scope], kind)) for scope in ([0, 1, 2], [0], [2])]
    path = write_graph(hmp.folder / "graph.h5", states, factors)
    joint = log_joint(states, factors)
    weights = np.exp(joint - joint.max())
    marginals, facts = bp(hmp, path)
    expected = np.concatenate([weights.sum(axes) for axes in ((1, 2), (0, 2), (0, 1))]) / weights.sum()
    np.testing.assert_allclose(marginals, expected, atol=1e-10)
    assert float(facts["log_evidence"]) == pytest.approx(joint.max() + np.log(weights.sum()), abs=1e-9)
    assert float(bp(hmp, path, "--task", "map")[1]["log_map"]) == pytest.approx(joint.max(), abs=1e-9)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_max_product_in_full_batches(hmp, shape):
    random = np.random.default_rng(0)
    tables = random.uniform(0.1, 1, (40, *shape))
    arms = 1 + np.arange(40 * (len(shape) - 1)).reshape(40, -1)
    scopes = np.column_stack([np.zeros(40, int), arms])
    states = [shape[0], *shape[1:] * 40]
    path = write_groups(hmp.folder / "star.h5", states, arms={"variables": scopes, "tables": tables})
    _, facts = bp(hmp, path, "--task", "map")
    best = np.log(tables.reshape(40, shape[0], -1).max(2)).sum(0).max()
    assert float(facts["log_map"]) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("parts", [1, 7])
def test_a_hub_of_a_hundred_thousand_does_not_underflow(hmp, parts):
    leaves = 100_001
    scopes = np.column_stack([np.zeros(leaves, int), 1 + np.arange(leaves)])
    tables = [[[0.6, 0.3], [0.05, 0.05]], [[0.05, 0.05], [0.6, 0.3]]]
    spokes = {"variables": scopes, "tables": tables, "table": (np.arange(leaves) > leaves // 2).astype(int)}
    marginals, facts = bp(hmp, write_groups(hmp.folder / "hub.h5", [2] * (leaves + 1), spokes=spokes), "--parts", parts)
    np.testing.assert_allclose(marginals[:4], [0.9, 0.1, 0.65, 0.35], atol=1e-7)
    assert float(facts["log_evidence"]) == pytest.approx(leaves // 2 * np.log(0.09), abs=1e-4)
    assert int(facts["edges_cut"]) == parts - 1


@pytest.mark.parametrize("parts", [1, 3])
def test_odds_beyond_the_range_of_doubles_can_cancel(hmp, parts):
    factors = [((v, v + 1), EQUAL) for v in range(2999)]
    factors += [((0,), [1, 1e-300])] * 3 + [((2999,), [1e-300, 1])] * 3 + [((7,), [1, 3])]
    marginals, _ = bp(hmp, write_graph(hmp.folder / "chain.h5", [2] * 3000, factors), "--parts", parts)
    np.testing.assert_allclose(marginals, [0.25, 0.75] * 3000, atol=1e-8)


def test_a_loop_of_hard_constraints_settles(hmp):
    factors = [(pair, EQUAL) for pair in [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)]] + [((0,), [1, 2])]
    marginals, _ = bp(hmp, write_graph(hmp.folder / "loop.h5", [2] * 4, factors), "--parts", 2)
    np.testing.assert_allclose(marginals, [0, 1] * 4, atol=1e-12)


@pytest.mark.parametrize("parts", [1, 3])
def test_findings_are_applied(hmp, parts):
    states, factors = random_forest(5, "mild")
    hard, soft = [v for v, size in enumerate(states) if size == 2][:2]
    path = write_graph(hmp.folder / "forest.h5", states, factors)
    marginals, facts = bp(hmp, path, "--set", f"{hard}=1", "--set", f"{soft}=0.2,0.5", "--parts", parts)
    expected, log_evidence = enumerated(states, [*factors, ((hard,), [0, 1]), ((soft,), [0.2, 0.5])])
    np.testing.assert_allclose(marginals, expected, rtol=1e-7)
    assert float(facts["log_evidence"]) == pytest.approx(log_evidence, abs=1e-8)


@pytest.mark.parametrize("task", ["marginals", "map"])
@pytest.mark.parametrize(("parts", "ranks"), [(1, 1), (9, 1), (4, 2)])
def test_impossible_evidence_names_a_factor(hmp, parts, ranks, task):
    path = write_graph(hmp.folder / "chain.h5", [2] * 9, [((v, v + 1), EQUAL) for v in range(8)])
    options = "--set", "0=0", "--set", "8=1", "--parts", parts, "--task", task
    done = hmp("infer", path, "--method", "bp", "-o", "out.h5", *options, ranks=ranks, status=4)
    assert done.stderr.count("the evidence is impossible: factor ") == 1


@pytest.mark.parametrize("parts", [1, 9])
def test_findings_that_rule_each_other_out(hmp, parts):
    hmp("simulate", "grid", "--side", 3, "-o", "grid.h5")
    options = "--set", "4=1,0", "--set", "4=0,1", "--parts", parts, "-o", "out.h5"
    assert "impossible" in hmp("infer", "grid.h5", "--method", "bp", *options, status=4).stderr


def test_an_assignment_of_no_weight_is_not_passed_off(hmp):
    path = write_graph(hmp.folder / "odd.h5", [2] * 3, [(pair, UNEQUAL) for pair in [(0, 1), (1, 2), (2, 0)]])
    assert (
        "found no assignment" in hmp("infer", path, "--method", "bp", "-o", "out.h5", "--task", "map", status=3).stderr
    )


def test_not_converging_keeps_the_result(hmp):
    hmp("simulate", "grid", "--side", 12, "--coupling", 8, "-o", "glass.h5")
    marginals, facts = bp(hmp, "glass.h5", "--rounds", 5, status=3)
    assert (facts["rounds"], facts["exact"]) == ("5", "false")
    np.testing.assert_allclose(marginals.reshape(-1, 2).sum(1), 1)


def test_damping_starts_when_it_is_needed(hmp):
    repel = np.exp(-0.3 * (2 * EQUAL - 1))
    factors = [((a, b), repel) for a in range(12) for b in range(a)] + [((0,), [1, 1.5])]
    path = write_graph(hmp.folder / "clique.h5", [2] * 12, factors)
    bp(hmp, path, "--damping", 0, status=3)
    assert float(bp(hmp, path)[1]["damping"]) > 0


def test_settled_regions_rest(hmp):
    hmp("simulate", "grid", "--side", 100, "--field", 0, "-o", "flat.h5")
    _, facts = bp(hmp, "flat.h5", "--set", "0=1", "--parts", 16)
    assert int(facts["rounds"]) > 3
    assert int(facts["messages"]) < 2 * 4 * 100 * 99
    assert int(facts["bytes_sent"]) < 32 * int(facts["edges_cut"])


def test_a_shuffled_grid_is_the_same_model(hmp):
    hmp("simulate", "grid", "--side", 5, "-o", "plain.h5")
    hmp("simulate", "grid", "--side", 5, "--shuffle", "-o", "shuffled.h5")
    expected, log_evidence = textbook_bp(*read_groups(hmp.folder / "plain.h5"))
    marginals, facts = bp(hmp, "shuffled.h5")
    assert not np.allclose(marginals, expected)
    np.testing.assert_allclose(np.sort(marginals), np.sort(expected), atol=1e-8)
    assert float(facts["log_evidence"]) == pytest.approx(log_evidence)
    assert (facts["variables"], facts["factors"]) == ("25", "65")


@pytest.mark.parametrize(
    ("side", "parts", "task", "status"), [(8, 2, "marginals", 0), (190, 9, "map", 3), (490, 16, "marginals", 0)]
)
def test_ranks_change_no_bit(hmp, side, parts, task, status):
    """The smallest grid has fewer parts than ranks. Max-product cycles on the next. The largest is read in slices."""
    hmp("simulate", "grid", "--side", side, "--shuffle", "--coupling", 0.1, "-o", "grid.h5")
    alone, facts = bp(hmp, "grid.h5", "--parts", parts, "--task", task, status=status)
    together, other_facts = bp(hmp, "grid.h5", "--parts", parts, "--task", task, ranks=3, status=status)
    assert alone.tobytes() == together.tobytes()
    for key in "log_evidence", "log_map", "rounds", "messages", "bytes_sent", "edges_cut":
        assert facts.get(key) == other_facts.get(key)
    squares = 2 * side * (np.sqrt(parts) - 1)
    assert int(facts["edges_cut"]) < 2 * squares


def test_many_parts_are_cut_in_stages_and_stay_compact(hmp):
    side, parts = 300, 333
    hmp("simulate", "grid", "--side", side, "--shuffle", "--coupling", 0.1, "-o", "grid.h5")
    alone, facts = bp(hmp, "grid.h5", "--parts", parts)
    assert alone.tobytes() == bp(hmp, "grid.h5", "--parts", parts, ranks=3)[0].tobytes()
    between_squares = 2 * side * (parts**0.5 - 1)
    assert 0.6 * between_squares < int(facts["edges_cut"]) < 1.3 * between_squares


def test_a_random_graph_is_cut_alike_on_any_ranks(hmp):
    random = np.random.default_rng(0)
    first = random.integers(40_000, size=400_000)
    scopes = np.column_stack([first, (first + random.integers(1, 40_000, len(first))) % 40_000])
    pairs = {"variables": scopes, "tables": [[[1, 1.0001], [1.0002, 1]]]}
    path = write_groups(hmp.folder / "random.h5", [2] * 50_000, pairs=pairs)
    alone, _ = bp(hmp, path, "--parts", 3)
    assert alone.tobytes() == bp(hmp, path, "--parts", 3, ranks=2)[0].tobytes()
    np.testing.assert_allclose(alone, bp(hmp, path, "--parts", 1)[0], atol=1e-8)


def test_too_little_memory_is_refused(hmp):
    hmp("simulate", "grid", "-o", "grid.h5")
    assert "loopy BP needs about" in refusal(hmp, "grid.h5", "--method", "bp", "--memory", "2M")
