"""A stored result of each released format version opens, whole. The files in tests/results are never rewritten."""

from pathlib import Path

import h5py
import pytest

STORED = sorted((Path(__file__).parents[1] / "results").glob("version-*.h5"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_result_opens(hmp, path):
    assert "tracks" in hmp("show", path).stdout
    with h5py.File(path) as file:
        lengths = {name: len(table["row"]) for name, table in file.items()}
    assert {name: len(hmp.table(path, name)) for name in lengths} == lengths
    hmp("plot", path, "-o", "report.html")
    assert 'alt="tracks"' in (hmp.folder / "report.html").read_text()
    rows = hmp.table(path, "tracks")
    assert [(row["agent"], row["time"]) for row in rows] == [
        ("ferry", "2020-01-01T17:00:00Z"),
        ("ferry", "2020-01-01T17:01:00Z"),
        ("tug", "2020-01-01T17:00:30Z"),
    ]
    assert (float(rows[2]["latitude"]), float(rows[2]["var_x"])) == pytest.approx((50.8, 25))
    assert [row["fate"] for row in hmp.table(path, "residuals")] == ["used", "used", "used", "blank"]


def test_the_present_version_is_stored(hmp):
    hmp("track", hmp.write("a.csv", "time,x,y\n0,0,0\n"))
    with h5py.File(hmp.folder / "a.h5") as file:
        assert f"version-{int(file.attrs['format_version'].item())}" in [path.stem for path in STORED]
