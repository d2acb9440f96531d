"""Exact inference and its approximations from the command line: ranks, limits, blame and published answers."""

import itertools
import re

import numpy as np
import pytest
from graphs import column


def write_uai(path, states, factors):
    lines = ["MARKOV", len(states), " ".join(map(str, states)), len(factors)]
    lines += [" ".join(map(str, [len(scope), *scope])) for scope, _ in factors]
    lines += [" ".join(map(repr, [len(table), *map(float, table)])) for _, table in factors]
    path.write_text("\n".join(map(str, lines)) + "\n")
    return path


def spin_glass(side, first=0):
    random = np.random.default_rng(side)
    cells = first + np.arange(side * side).reshape(side, side)
    pairs = [pair for line in [*cells, *cells.T] for pair in itertools.pairwise(line)]
    return [(pair, np.exp(random.normal(size=4))) for pair in pairs]


@pytest.fixture
def glass(hmp):
    return write_uai(hmp.folder / "glass.uai", [2] * 100, spin_glass(10))


@pytest.mark.parametrize(
    "options", [["--parts", 7], ["--parts", 7, "--task", "map"], ["--method", "gbp", "--cluster-limit", 64]]
)
def test_ranks_change_no_bit(hmp, glass, options):
    table, weight = ("assignment", "log_map") if "map" in options else ("marginals", "log_evidence")
    hmp("infer", glass, *options, "-o", "one.h5")
    hmp("infer", glass, *options, "-o", "three.h5", ranks=3)
    assert hmp.table("one.h5", table) == hmp.table("three.h5", table)
    assert hmp.facts("one.h5")[weight] == hmp.facts("three.h5")[weight]


def test_auto_says_when_it_approximates(hmp, glass):
    hmp("infer", glass, "-o", "exact.h5")
    done = hmp("infer", glass, "--cluster-limit", 64, "-o", "near.h5")
    exact, near = hmp.facts("exact.h5"), hmp.facts("near.h5")
    assert (exact["method"], exact["exact"], near["method"], near["exact"]) == ("exact", "true", "edbp", "false")
    assert "approximate" in done.stderr
    assert float(near["largest_cluster"]) <= 64
    assert column(hmp.folder / "near.h5") == pytest.approx(column(hmp.folder / "exact.h5"), abs=0.01)
    assert float(near["log_evidence"]) == pytest.approx(float(exact["log_evidence"]), abs=0.01)


@pytest.mark.parametrize(
    ("options", "ranks"), [([], 1), (["--parts", 3], 3), (["--task", "map"], 1), (["--method", "enumerate"], 1)]
)
def test_a_contradiction_round_a_loop_names_one_of_its_factors(hmp, options, ranks):
    differ, harmless = [0, 1, 1, 0], [1, 0, 1, 1]
    factors = [((3, 4), harmless), ((0, 1), differ), ((1, 2), differ), ((0, 2), differ), ((4, 5), harmless)]
    write_uai(hmp.folder / "odd.uai", [2] * 6, factors)
    errors = hmp("infer", "odd.uai", *options, ranks=ranks, status=4).stderr
    assert len(re.findall(r"odd\.uai, line \d+: the evidence is impossible: factor [123] ", errors)) == 1
    assert not (hmp.folder / "odd.h5").exists()


@pytest.mark.parametrize("parts", [1, 4])
def test_a_state_that_was_all_but_ruled_out_can_come_back(hmp, parts):
    """Along a chain of equal variables, 400 findings of 1000 to 1 for one state meet 401 for the other."""
    factors = [((v,), [1, 1e-3] if v < 400 else [1e-3, 1]) for v in range(801)]
    factors += [((v, v + 1), [1, 0, 0, 1]) for v in range(800)]
    hmp("infer", write_uai(hmp.folder / "chain.uai", [2] * 801, factors), "--parts", parts)
    assert column(hmp.folder / "chain.h5")[::2] == pytest.approx(np.full(801, 1 / 1001), rel=1e-9)
    assert float(hmp.facts("chain.h5")["log_evidence"]) == pytest.approx(400 * np.log(1e-3) + np.log(1.001))


def test_a_query_is_exact_beside_an_island_that_is_not(hmp):
    write_uai(hmp.folder / "two.uai", [2] * 102, [((0, 1), [1, 2, 3, 4]), *spin_glass(10, first=2)])
    done = hmp("infer", "two.uai", "--query", 0, "--cluster-limit", 16)
    assert column(hmp.folder / "two.h5") == pytest.approx([0.3, 0.7])
    assert "no log_evidence" in done.stderr
    assert "log_evidence" not in hmp.facts("two.h5")


@pytest.mark.parametrize("method", ["exact", "enumerate", "edbp", "gbp"])
def test_nothing_left_to_infer(hmp, method):
    write_uai(hmp.folder / "pair.uai", [2, 2], [((0, 1), [1, 2, 3, 4])])
    hmp("infer", "pair.uai", "--set", "0=1", "--set", "1=0", "--method", method, "--parts", 2_000_000_000)
    assert list(column(hmp.folder / "pair.h5")) == [0, 1, 1, 0]
    assert float(hmp.facts("pair.h5")["log_evidence"]) == pytest.approx(np.log(3))


@pytest.mark.parametrize("name", ["DBN_11", "Grids_13"])
def test_cases_find_the_modes_that_messages_miss(hmp, data, name):
    model = data / "uai" / f"{name}.uai"
    hmp("infer", model, "--cluster-limit", 16384, "-o", "out.h5")
    published = np.array(model.with_suffix(".uai.MAR").read_text().split()[2:], float).reshape(-1, 3)[:, 1:]
    assert column(hmp.folder / "out.h5") == pytest.approx(published.ravel(), abs=0.05)
