"""Graphs in HDF5: the manual's recipes, the ways to lay one out, and refusals."""

import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from graphs import column, enumerated, refusal, write_groups

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "graph-format.md"
STATES = [2, 3, 2, 3]
SCOPES = np.array([[0, 1], [2, 1], [2, 3]])
TABLES = np.arange(1, 19).reshape(3, 2, 3)
UNIFORM = {"variables": SCOPES, "tables": TABLES}
RAGGED = {"arity": [2, 2, 2], "variables": SCOPES.ravel(), "tables": TABLES.ravel()}


def marginals(hmp, graph, *options, **how):
    hmp("infer", graph, "-o", "out.h5", *options, **how)
    return column(hmp.folder / "out.h5")


def test_the_manuals_recipes_work(hmp):
    for recipe in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        subprocess.run([sys.executable, "-c", recipe], cwd=hmp.folder, check=True)
    np.testing.assert_allclose(marginals(hmp, "ragged.h5"), [0.3, 0.7, 0.38, 0.41, 0.21])
    data = column(hmp.folder / "potts.h5", "factors/data/tables")
    beliefs = marginals(hmp, "potts.h5", "--method", "bp").reshape(-1, 3)
    assert 0.6 < np.mean(beliefs.argmax(1) == data.argmax(1)) < 1


@pytest.mark.parametrize(
    ("group", "tables"),
    [
        (UNIFORM, TABLES),
        (RAGGED, TABLES),
        ({"variables": SCOPES.astype(">u2"), "tables": TABLES.reshape(3, 6).astype("f4")}, TABLES),
        (UNIFORM | {"tables": TABLES[:1]}, TABLES[[0, 0, 0]]),
        (UNIFORM | {"table": [2, 0, 2]}, TABLES[[2, 0, 2]]),
    ],
)
def test_layouts(hmp, group, tables):
    empty = {"variables": np.zeros((0, 2), int), "tables": np.zeros((0, 4))}
    path = write_groups(hmp.folder / "graph.h5", STATES, empty=empty, pairs=group)
    np.testing.assert_allclose(marginals(hmp, path), enumerated(STATES, zip(SCOPES, tables, strict=True))[0])


def test_a_ragged_graph_is_read_in_slices(hmp):
    random = np.random.default_rng(0)
    states = random.integers(2, 14, 160_000)
    scopes = random.permutation(len(states)).reshape(-1, 2)
    lengths = states[scopes].prod(1)
    tables = random.random(lengths.sum())
    group = {"arity": np.full(len(scopes), 2), "variables": scopes.ravel(), "tables": tables}
    path = write_groups(hmp.folder / "large.h5", states, pairs=group)
    beliefs = marginals(hmp, path, ranks=3)
    last = scopes[-1, 1]
    expected = tables[-lengths[-1] :].reshape(-1, states[last]).sum(0)
    np.testing.assert_allclose(beliefs[states[:last].sum() :][: states[last]], expected / expected.sum())
    log_evidence = np.log(np.add.reduceat(tables, np.cumsum(lengths) - lengths)).sum()
    assert float(hmp.facts("out.h5")["log_evidence"]) == pytest.approx(log_evidence, rel=1e-11)
    assert "too large for --method gibbs" in refusal(hmp, path, "--method", "gibbs")

    with h5py.File(path, "r+") as file:
        file["factors/pairs/tables"][-lengths[-1] :] = 0
    assert f"factor {len(scopes) - 1} " in hmp("infer", path, "-o", "out.h5", ranks=2, status=4).stderr
    with h5py.File(path, "r+") as file:
        file["factors/pairs/tables"][-1] = -1
    assert f"/factors/pairs/tables, row {len(tables) - 1}: -1 is not" in refusal(hmp, path, ranks=3)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        (UNIFORM | {"variables": [[0, 1], [2, 4], [2, 3]]}, "variables, row 1: variable 4 is not a row of /states"),
        (UNIFORM | {"variables": [[0, 1], [2, 1], [3, 3]]}, "variables, row 2: variable 3 is in one factor twice"),
        (UNIFORM | {"variables": [[0, 1], [1, 2], [2, 3]]}, "variables, row 1: variable 1 has 3 states, but axis 1"),
        (UNIFORM | {"variables": SCOPES * 1.0}, "variables: must hold integers"),
        (UNIFORM | {"tables": TABLES[:2]}, "tables: has 2 rows, but /factors/pairs/variables has 3"),
        (UNIFORM | {"tables": np.ones((3, 4))}, "variables, row 0: these variables have 6 joint states"),
        (UNIFORM | {"tables": TABLES.ravel()}, "tables: has 1 axes"),
        (UNIFORM | {"tables": 1.0}, "tables: must be an array"),
        (UNIFORM | {"tables": np.where(TABLES == 8, np.nan, TABLES)}, "tables, row 1: nan is not a weight"),
        (UNIFORM | {"tables": np.where(TABLES == 18, np.inf, TABLES)}, "tables, row 2: inf is not a weight"),
        (UNIFORM | {"table": [0, 3, 0]}, "table, row 1: 3 is not a row of /factors/pairs/tables"),
        (UNIFORM | {"table": [0]}, "table: has 1 rows"),
        (UNIFORM | {"index": [0, 0, 0]}, "index: a group of factors holds only"),
        ({"variables": SCOPES}, "tables: this dataset is missing"),
        (RAGGED | {"arity": [2, -2, 2]}, "arity, row 1: a factor must have from 0 to"),
        (RAGGED | {"arity": [2, 2]}, "variables: has 6 numbers, but the factors need 4"),
        (RAGGED | {"variables": [0, 1, 2, 1, 2, -1]}, "variables, row 5: variable -1 is not"),
        (RAGGED | {"tables": np.ones(17)}, "tables: has 17 numbers, but the factors need 18"),
    ],
)
def test_inconsistent_groups_are_refused(hmp, group, message):
    write_groups(hmp.folder / "bad.h5", STATES, pairs=group)
    assert f"bad.h5: /factors/pairs/{message}" in refusal(hmp, "bad.h5")


def test_damaged_and_foreign_files_are_refused(hmp):
    path = write_groups(hmp.folder / "bad.h5", [2, 3, 0, 3], pairs=UNIFORM)
    assert "/states, row 2: a variable must have from 1" in refusal(hmp, path)
    with h5py.File(path, "r+") as file:
        del file["states"]
        file.create_dataset("states", (4,), int, chunks=(2,), compression="gzip")[:2] = 2
    assert "/states: some or all of it was never written" in refusal(hmp, path)
    with h5py.File(path, "r+") as file:
        file["states"][:] = STATES
    hmp("infer", path, "-o", "result.h5")
    assert "not a graph" in refusal(hmp, "result.h5")
    with h5py.File(path, "r+") as file:
        file.attrs["hmp_graph"] = 2
    assert "use a newer hmp" in refusal(hmp, path)
    path.write_bytes(path.read_bytes()[:-100])
    assert "cut short" in refusal(hmp, path, ranks=2)


def test_simulating_a_grid_needs_sensible_options(hmp):
    assert "-o grid.h5" in hmp.refusal("simulate", "grid")
    assert "at most" in hmp.refusal("simulate", "grid", "--side", 10**6, "-o", "grid.h5")
    assert "at most" in hmp.refusal("simulate", "grid", "--coupling", 1000, "-o", "grid.h5")
    hmp("simulate", "grid", "--side", 1, "--shuffle", "--field", 0, "-o", "grid.h5")
    np.testing.assert_allclose(marginals(hmp, "grid.h5", "--method", "bp"), [0.5, 0.5])


def test_the_result_of_a_graph_has_a_name_of_its_own(hmp):
    hmp("simulate", "grid", "--side", 2, "-o", "grid.h5")
    hmp("infer", "grid.h5")
    assert len(hmp.table("grid.result.h5", "marginals")) == 8
