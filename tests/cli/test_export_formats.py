"""hmp export as GeoJSON and in UAI's answer formats."""

import json
import math

import h5py
import pytest

NAME = 'a "ship" \\ é'
SHIPS = "name,time,longitude,latitude\n" + "".join(
    f'"a ""ship"" \\ é",2020-01-01T00:0{i}:00Z,{longitude},{10 + i / 1000}\n'
    for i, longitude in enumerate([179.997, 179.999, -179.999, -179.997])
)
BUOY = "buoy,2020-01-01T00:00:00Z,5,50\n"
MODEL = ("--motion", "constant_velocity", "--noise", 0.1, "--sd", 1)
NETWORK = "MARKOV 2 2 3 1 2 0 1 6 1 2 3 4 50 40"


def features(hmp, *arguments):
    collection = json.loads(hmp("export", "ships.h5", *arguments).stdout)
    assert collection["type"] == "FeatureCollection"
    return collection["features"]


@pytest.fixture
def ships(hmp):
    hmp("track", hmp.write("ships.csv", SHIPS + BUOY), *MODEL, "-o", "ships.h5")
    return hmp


def test_tracks_are_lines_that_are_cut_at_the_date_line(ships):
    found = features(ships, "tracks", "--format", "geojson")
    east, west = [feature for feature in found if feature["properties"]["agent"] == NAME]
    assert [x for x, _ in east["geometry"]["coordinates"]] == pytest.approx([179.997, 179.999, 180], abs=1e-5)
    assert [x for x, _ in west["geometry"]["coordinates"]] == pytest.approx([-180, -179.999, -179.997], abs=1e-5)
    assert east["geometry"]["coordinates"][-1][1] == pytest.approx(10.0015, abs=1e-5)
    assert east["properties"]["times"][:2] == ["2020-01-01T00:00:00Z", "2020-01-01T00:01:00Z"]
    assert east["properties"]["times"][2] == west["properties"]["times"][0]
    (buoy,) = features(ships, "tracks", "--format", "geojson", "--agent", "buoy")
    assert buoy["geometry"] == {"type": "Point", "coordinates": pytest.approx([5, 50])}
    ships("export", "ships.h5", "tracks", "-o", "ships.geojson")
    assert json.loads((ships.folder / "ships.geojson").read_text())["features"] == found


@pytest.mark.parametrize(("table", "form"), [("tracks", "geojson-points"), ("residuals", "geojson")])
def test_points_hold_every_column(ships, table, form):
    for feature, row in zip(features(ships, table, "--format", form), ships.table("ships.h5", table), strict=True):
        assert feature["geometry"]["coordinates"] == [float(row["longitude"]), float(row["latitude"])]
        assert list(feature["properties"]) == list(row)
        for key, value in feature["properties"].items():
            assert (
                row[key] == "" if value is None else value == (row[key] if isinstance(value, str) else float(row[key]))
            )


def test_a_name_that_is_not_utf8_is_refused_but_drawn(hmp):
    refusal = hmp.refusal("track", hmp.write("gull.csv", b"agent,time,lon,lat\nM\xf6we,0,1,2\n"))
    assert "line 2" in refusal
    assert "not UTF-8" in refusal
    hmp("track", hmp.write("Moewe.csv", "time,lon,lat\n0,1,2\n"), *MODEL, "-o", "gull.h5")
    with h5py.File(hmp.folder / "gull.h5", "r+") as result:  # as the first release could write it
        names = result["agents/agent"]
        letters = names[:]
        letters[0, 1] = b"\xf6"
        names.id.write(h5py.h5s.ALL, h5py.h5s.ALL, letters, mtype=names.id.get_type())
    assert "needs UTF-8" in hmp.refusal("export", "gull.h5", "tracks", "--format", "geojson")
    hmp("plot", "gull.h5")
    assert (hmp.folder / "gull.png").read_bytes().startswith(b"\x89PNG")


def test_a_plane_is_not_geojson(hmp):
    hmp("track", hmp.write("flat.csv", "agent,time,x,y\na,0,1,2\n"), *MODEL, "-o", "flat.h5")
    assert "has no longitude" in hmp.refusal("export", "flat.h5", "tracks", "--format", "geojson")


def test_uai_answers(hmp):
    def answer(result, table):
        task, numbers = hmp("export", result, table, "--format", "uai").stdout.splitlines()
        return task, [float(word) for word in numbers.split()]

    hmp("infer", hmp.write("net.uai", NETWORK), "-o", "all.h5")
    assert answer("all.h5", "marginals") == ("MAR", pytest.approx([2, 2, 0.06, 0.94, 3, 0.05, 0.52, 0.43]))
    assert answer("all.h5", "run") == ("PR", pytest.approx([math.log10(100)]))
    hmp("infer", "net.uai", "--task", "map", "-o", "best.h5")
    assert answer("best.h5", "assignment") == ("MPE", [2, 1, 1])
    hmp("infer", "net.uai", "--query", "1", "-o", "one.h5")
    assert "0 is missing" in hmp.refusal("export", "one.h5", "marginals", "--format", "uai")
