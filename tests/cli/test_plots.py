"""hmp plot: what is in the pixels, which view is chosen, the report, and refusals."""

import html.parser
import re
import shlex
import urllib.parse
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

EXAMPLES = ROOT / "jobs" / "examples"
BLUE, ORANGE, RED = (0x1F, 0x6F, 0xB4), (0xE9, 0x8A, 0x15), (0xD7, 0x19, 0x1C)
LEFT, TOP, RIGHT, BOTTOM = 126, 93, 1458, 978  # of the panel, in pixels
MODEL = ("--motion", "random_walk", "--noise", 10, "--sd", 0.01)


def picture(hmp, result, *options):
    hmp("plot", result, "-o", "out.png", *options)
    with Image.open(hmp.folder / "out.png") as image:
        return np.array(image.convert("RGB"), dtype=int)


def extent(pixels, colour, tolerance=40):
    """Left, top, right and bottom of a colour, in pixels from the panel's corner."""
    rows, columns = np.nonzero(abs(pixels[TOP:BOTTOM, LEFT:RIGHT] - colour).max(axis=2) < tolerance)
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()])


def track(hmp, rows, header="agent,time,x,y", model=MODEL):
    hmp("track", hmp.write("in.csv", "\n".join([header, *rows, ""])), *model, "-o", "r.h5")


class Report(html.parser.HTMLParser):
    def __init__(self, hmp, result):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), [], {}
        hmp("plot", result, "-o", "report.html")
        self.feed((hmp.folder / "report.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            kind, _, svg = dict(attrs)["src"].partition(",")
            assert kind == "data:image/svg+xml"
            self.pictures[dict(attrs)["alt"]] = ElementTree.fromstring(urllib.parse.unquote(svg))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("steps", [10, 70_000])  # as lines, and summed into pixels
def test_a_track_is_drawn_where_it_is(hmp, steps):
    track(hmp, [f"a,{i},{100 + 800 * i / steps},{200 + 400 * i / steps}" for i in range(steps + 1)])
    pixels = picture(hmp, "r.h5", "--region", f"0,0,{RIGHT - LEFT},{BOTTOM - TOP}")  # a pixel to a metre
    assert pixels.shape == (1050, 1500, 3)
    for x, y in [(140, 220), (500, 400), (860, 580)]:
        near = pixels[BOTTOM - y - 2 : BOTTOM - y + 3, LEFT + x - 2 : LEFT + x + 3]
        assert abs(near - BLUE).max(axis=2).min() < 50
    assert extent(pixels, BLUE, 50)[[0, 3]] == pytest.approx([100, BOTTOM - TOP - 200], abs=6)


def test_an_ellipse_holds_95_percent_and_an_outlier_is_marked(hmp):
    track(hmp, ["a,0,600,400"], model=("--motion", "random_walk", "--noise", 1, "--sd", 100))
    with h5py.File(hmp.folder / "r.h5", "r+") as result:
        result["tracks/var_y"][0] = 50**2
        result["residuals/x"][0], result["residuals/outlier"][0] = 1200, 0.9
    pixels = picture(hmp, "r.h5", "--region", f"0,0,{RIGHT - LEFT},{BOTTOM - TOP}")
    radius, middle = 100 * np.sqrt(-2 * np.log(0.05)), BOTTOM - TOP - 400
    tint = 0.05 * np.array(BLUE) + 0.95 * 255
    expected = [600 - radius, middle - radius / 2, 600 + radius, middle + radius / 2]
    assert extent(pixels, tint, 2) == pytest.approx(expected, abs=4)
    assert extent(pixels, RED) == pytest.approx([1195, middle - 5, 1205, middle + 5], abs=2)


def test_the_date_line_is_not_an_edge(hmp):
    def drawn(start):
        track(hmp, [f"a,{i},{(start + i / 1000 + 180) % 360 - 180:.3f},0" for i in range(9)], "agent,time,lon,lat")
        return extent(picture(hmp, "r.h5"), BLUE)

    assert drawn(179.996) == pytest.approx(drawn(20), abs=2)


def test_a_bar_is_divided_by_probability(hmp):
    hmp("infer", hmp.write("net.uai", "MARKOV 1 2 1 1 0 2 1 3"), "-o", "r.h5")
    pixels = picture(hmp, "r.h5")
    first, second = (extent(pixels, 0.4 * np.array(colour) + 0.6 * 255, 3) for colour in (BLUE, ORANGE))
    assert (second[0] - first[0]) / (second[2] - first[0]) == pytest.approx(0.25, abs=0.005)
    assert '1 of the 2 variables "0,7"' in hmp.refusal("plot", "r.h5", "--variables", "0,7")


def test_rounds_and_parts_agree_with_the_run(hmp):
    hmp("simulate", "grid", "--side", 12, "-o", "grid.h5")
    hmp("infer", "grid.h5", "--method", "bp", "--parts", 3, "-o", "r.h5")
    facts, rounds, parts = hmp.facts("r.h5"), hmp.table("r.h5", "rounds"), hmp.table("r.h5", "parts")
    assert len(rounds) == int(facts["rounds"])
    assert float(rounds[-1]["change"]) <= 1e-9 < float(rounds[-2]["change"])
    assert sum(int(part["edges_cut"]) for part in parts) == 2 * int(facts["edges_cut"])
    assert sum(int(part["variables"]) for part in parts) == 12 * 12 + int(facts["edges_cut"])
    assert list(Report(hmp, "r.h5").pictures) == ["marginals", "convergence", "parts"]


def test_a_hybrid_job_has_rounds_and_parts(hmp):
    hmp("simulate", "fleet", "--agents", 4, "--steps", 50, "--sd", 5, "--outliers", 0.05, "-o", "fleet.csv")
    sensor = "{sensor: position, file: fleet.csv, sd: 5, outliers: {probability: 0.05, sd: 500}}"
    job = hmp.write("job.yaml", f"motion: {{model: constant_velocity, noise: 1}}\nobservations: [{sensor}]")
    hmp("track", job, "--parts", 3, "--messages", "gaussian", "-o", "r.h5")
    rounds, parts = hmp.table("r.h5", "rounds"), hmp.table("r.h5", "parts")
    assert len(rounds) == int(hmp.facts("r.h5")["rounds"])
    assert float(rounds[-1]["change"]) < 1 <= float(rounds[-2]["change"])
    assert [len(parts), *(sum(int(part[key]) for part in parts) for key in ("states", "observations"))] == [3, 200, 200]
    assert {"convergence", "parts"} <= set(Report(hmp, "r.h5").pictures)


def test_edge_deletion_has_rounds_and_a_junction_tree_has_parts(hmp):
    hmp("simulate", "grid", "--side", 6, "-o", "grid.h5")
    hmp("infer", "grid.h5", "--method", "edbp", "--cluster-limit", 8, "--rounds", 200, "-o", "r.h5")
    assert float(hmp.table("r.h5", "rounds")[-1]["change"]) == float(hmp.facts("r.h5")["residual"])
    hmp("infer", "grid.h5", "--method", "exact", "--parts", 3, "-o", "r.h5")
    sizes = [int(part["variables"]) for part in hmp.table("r.h5", "parts")]
    assert len(sizes) == 3
    assert max(sizes) < 36 < sum(sizes)


@pytest.mark.parametrize(
    ("command", "example", "view"),
    [
        ("track", "proximity-alarm/job.yaml", "queries"),
        ("infer", "umbrella.yaml", "series"),
        ("infer", "burglary.yaml", "marginals"),
    ],
)
def test_the_view_suits_the_result(hmp, command, example, view):
    hmp(command, EXAMPLES / example, "-o", "r.h5")
    assert next(iter(Report(hmp, "r.h5").pictures)) == view
    assert np.array_equal(picture(hmp, "r.h5"), picture(hmp, "r.h5", "--view", view))


def test_both_modes_of_a_mirrored_belief_are_drawn(hmp):
    hmp.write("agents.csv", "agent,time,x,y,sd,motion\nleft,0,-10,0,0,static\nright,0,10,0,0,static\ntag,0,0,0,30,\n")
    hmp.write("ranges.csv", "agent,other,time,range\ntag,left,0,25\ntag,right,0,25\n")
    job = "motion: {model: random_walk, noise: 1}\nagents: agents.csv\n"
    job += "observations: [{sensor: range, file: ranges.csv, sd: 0.5}]\n"
    hmp("track", hmp.write("job.yaml", job), "-o", "r.h5")
    _, top, _, bottom = extent(picture(hmp, "r.h5", "--view", "modes", "--region", "-5,-30,5,30"), ORANGE)
    reach = np.sqrt(25**2 - 10**2) + 1.3
    assert [top, bottom] == pytest.approx((BOTTOM - TOP) * (30 + np.array([-reach, reach])) / 60, abs=12)
    assert next(iter(Report(hmp, "r.h5").pictures)) == "modes"


def test_a_status_with_no_exactness_stands_alone(hmp):
    def drawn(status, key):
        track(hmp, ["a,0,0,0", "a,1,1,1"])
        with h5py.File(hmp.folder / "r.h5", "r+") as result:
            keys = [b"".join(letters).decode() for letters in result["run/key"][:]]
            for column, row, text in [("value", "status", status), ("key", "exact", key)]:
                dataset = result["run"][column]
                cells = dataset[:]
                cells[keys.index(row)] = np.frombuffer(text.encode().ljust(cells.shape[1], b"\0"), "S1")
                dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, cells, dataset.id.get_type())  # a conversion drops letters
        assert hmp.facts("r.h5")["status"] == status
        return picture(hmp, "r.h5")

    assert np.array_equal(drawn("failed, exact", "other"), drawn("failed", "exact"))


def test_names_stay_text(hmp):
    names = ["<script>alert(1)</script>", "</td><b x='1'>&amp; %s é", "\ufffe" + "long" * 20]
    track(hmp, [f"{name},{time},{time},{i}" for i, name in enumerate(names) for time in range(2)])
    report = Report(hmp, "r.h5")
    assert set(names) <= set(report.texts)
    assert not report.tags & {"script", "link", "a", "iframe"}
    assert list(report.pictures) == ["tracks", "agent", "parts"]
    assert not any(element.tag.endswith("script") for svg in report.pictures.values() for element in svg.iter())


def test_a_refusal_leaves_an_older_picture_alone(hmp):
    track(hmp, ["a,0,0,0", "a,1,1,1"])
    older = hmp.write("r.png", "older")
    for options, cause in [
        (("-o", "r.jpg"), "must end in"),
        (("--view", "marginals"), "needs discrete variables"),
        (("--agent", "b"), 'no agent "b"'),
        (("--from", 5), "nothing to draw"),
        (("--size", "90000x400"), "6000x6000"),
        (("--region", "5,5,1,1"), "lower left"),
    ]:
        assert cause in hmp.refusal("plot", "r.h5", *options)
    assert older.read_text() == "older"
    hmp("plot", "r.h5")
    assert older.read_bytes().startswith(b"\x89PNG")


def test_the_first_commands_of_the_manual(hmp):
    for line in re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "plots.md").read_text(), re.DOTALL)[1].splitlines():
        hmp(*shlex.split(line)[1:])
    assert ElementTree.parse(hmp.folder / "agent.svg").getroot().tag.endswith("svg")
