"""Every folder in tests/cases gives its known answer.

A case's case.json holds hmp's arguments. Each row of its expected.csv picks one row of a result table (`where`), and
gives the right value of one column, with the error allowed.
"""

import csv
import functools
import json
from datetime import datetime
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in (Path(__file__).parents[1] / "cases").glob("*/case.json"))


def comparable(column, text):
    """A time can be spelt in many ways; anything else is a name."""
    if column != "time":
        return text
    return datetime.fromisoformat(text) if "T" in text else round(float(text), 6)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(hmp, case, ranks):
    arguments = json.loads((case / "case.json").read_text())["run"]
    if ranks > 1 and "--parts" not in arguments:
        arguments += ["--parts", ranks]
    result = hmp.folder / "result.h5"
    hmp(*arguments, "-o", result, ranks=ranks, cwd=case)

    @functools.cache
    def rows_by(table, columns):
        groups = {}
        for row in hmp.table(result, table):
            groups.setdefault(tuple(comparable(column, row[column]) for column in columns), []).append(row)
        return groups

    expected = list(csv.DictReader((case / "expected.csv").read_text(encoding="utf-8").splitlines()))
    assert expected
    for cell in expected:
        where = dict(condition.split("=", 1) for condition in cell["where"].split(";"))
        rows = rows_by(cell["table"], tuple(where)).get(tuple(comparable(*pair) for pair in where.items()), [])
        found = [float(row[cell["column"]]) for row in rows]
        assert found == [pytest.approx(float(cell["value"]), rel=0, abs=float(cell["tolerance"]))], cell
