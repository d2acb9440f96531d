"""How job files' sensors, identities, maps and queries become a model and come back as tables."""

import math

import pytest

WALK = "motion: {model: random_walk, noise: 1}\n"


def run(hmp, job, ranks=1, **files):
    for name, text in files.items():
        hmp.write(f"{name}.csv", text)
    hmp("track", hmp.write("job.yaml", WALK + job), "-o", "out.h5", ranks=ranks)
    return hmp.table("out.h5", "tracks")


def normal(distance, variance):
    return math.exp(-(distance**2) / (2 * variance)) / variance


def test_a_contact_is_one_fact_however_it_is_listed(hmp):
    job = "agents: agents.csv\nobservations: {sensor: proximity, range: 10, file: contacts.csv}"
    agents = "agent,time,x,y,sd\na,0,0,0,20\nb,0,30,0,20\n"
    once = run(hmp, job, agents=agents, contacts="agent,other,time\na,b,0\n")
    assert float(once[0]["x"]) > 10
    assert run(hmp, job, contacts="agent,other,time\nb,a,0\na,b,0\nb,a,0\n") == once
    assert len(hmp.table("out.h5", "residuals")) == 3


def test_a_report_is_shared_among_the_live_agents(hmp):
    rows = run(
        hmp,
        "agents: agents.csv\nat: at.csv\nobservations: {sensor: position, file: seen.csv, sd: 1, wrong_identity: 0.2}",
        ranks=2,
        agents="agent,time,x,y,sd\na,0,0,0,2\nb,0,6,0,2\ngone,0,4,0,2\n",
        at="agent,time\nb,2\n",
        seen="agent,time,x,y\na,1,4,0\n",
    )
    assert [row["agent"] + row["time"] for row in rows] == ["a0", "a1", "b0", "b1", "b2", "gone0"]
    own, other = 0.8 * normal(4, 6), 0.2 * normal(2, 6)
    sources = {row["agent"]: float(row["probability"]) for row in hmp.table("out.h5", "sources")}
    assert sources == pytest.approx({"a": own / (own + other), "b": other / (own + other)}, abs=1e-3)


def test_an_outlier_has_its_probability(hmp):
    job = (
        "agents: agents.csv\nobservations: {sensor: position, file: a.csv, sd: 1, outliers: {probability: 0.1, sd: 9}}"
    )
    run(hmp, job, agents="agent,time,x,y,sd\na,0,0,0,1\n", a="agent,time,x,y\na,0,5,0\n")
    sound, wild = 0.9 * normal(5, 2), 0.1 * normal(5, 82)
    assert float(hmp.table("out.h5", "residuals")[0]["outlier"]) == pytest.approx(wild / (sound + wild), abs=1e-3)


def test_a_query_is_answered_at_each_state_of_its_agent(hmp):
    job = (
        "observations: {sensor: position, file: fixes.csv, sd: 2}\nqueries: {name: near, agent: a, other: b, within: 4}"
    )
    run(hmp, job, fixes="agent,time,x,y\na,3,0,0\nb,0,0,0\n")
    (answer,) = hmp.table("out.h5", "queries")
    assert (answer["query"], answer["time"]) == ("near", "3")
    assert float(answer["probability"]) == pytest.approx(1 - math.exp(-16 / (2 * (4 + 4 + 3))), abs=2e-3)


def test_a_chart_agrees_with_the_earth_across_the_date_line(hmp):
    fixes = "time,lat,lon\n" + "".join(f"{600 * i},{70 + i / 50},{(359.8 + i / 10) % 360 - 180}\n" for i in range(6))
    job = "observations: {sensor: position, file: fixes.csv, sd: 30}\n"
    hmp.write("fixes.csv", fixes)
    hmp("track", hmp.write("plain.yaml", job), "--motion", "constant_velocity", "--noise", 0.01, "-o", "plain.h5")
    job += "queries: {name: west, agent: fixes, inside: [[-179.95, 69], [-179, 69], [-179, 71], [-179.95, 71]]}"
    hmp("track", hmp.write("asked.yaml", job), "--motion", "constant_velocity", "--noise", 0.01, "-o", "asked.h5")
    for plain, asked in zip(hmp.table("plain.h5", "tracks"), hmp.table("asked.h5", "tracks"), strict=True):
        for column, tolerance in {"latitude": 1e-6, "longitude": 1e-6, "vx": 1e-3, "vy": 1e-3, "var_x": 1e-3}.items():
            assert float(asked[column]) == pytest.approx(float(plain[column]), abs=tolerance)
    assert [round(float(row["probability"])) for row in hmp.table("asked.h5", "queries")] == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("options", [(), ("--parts", 3), ("--lag", 40000)])
@pytest.mark.parametrize("model", [("random_walk", 100), ("constant_velocity", 0.003)])
def test_charts_keep_the_noises_across_continents(hmp, model, options):
    """One agent goes a third of the way round the Earth, and another stays on the far side of it."""
    rows = [f"far,{3600 * i},{20 + i / 10},{i / 2 - 60}\n" for i in range(240)]
    rows += [f"near,{3600 * i},{-30 + i / 100},179.9\n" for i in range(240)]
    hmp.write("fixes.csv", "id,time,lat,lon\n" + "".join(rows))
    command = ("track", "fixes.csv", "--motion", model[0], "--noise", model[1], "--sd", 2000, "--step", 1800, *options)
    hmp(*command, "-o", "earth.h5")
    hmp(*command, "--messages", "mixture", "-o", "charts.h5")
    for earth, chart in zip(hmp.table("earth.h5", "tracks"), hmp.table("charts.h5", "tracks"), strict=True):
        for column in {"var_x", "var_y", "var_vx"} & earth.keys():
            assert float(chart[column]) == pytest.approx(float(earth[column]), rel=0.03)
        for column in "latitude", "longitude":  # a chart bends so long a course, by up to 0.3 standard deviations
            assert float(chart[column]) == pytest.approx(float(earth[column]), abs=5e-3)


def test_a_sharp_position_far_from_the_origin_stays_sharp(hmp):
    box = [[5e6 + x, y] for x, y in ((-1, -1), (5e-5, -1), (5e-5, 1), (-1, 1))]
    job = (
        f"observations: [{{sensor: position, file: f.csv, sd: 5e-5}}]\nqueries: [{{name: q, agent: a, inside: {box}}}]"
    )
    run(hmp, job, f="agent,time,x,y\na,0,5e6,0\n")
    assert float(hmp.table("out.h5", "queries")[0]["probability"]) == pytest.approx(0.8413, abs=1e-3)


def test_distances_and_polygons_hold_far_from_the_centre_of_a_chart(hmp):
    """Two ships cross 90 degrees of the equator, 1,106 m apart, and a box has an edge just north of them."""
    rows = [f"{name},{i},{north},{i}\n" for i in range(91) for name, north in (("a", 0), ("b", 0.01))]
    hmp.write("fixes.csv", "id,time,lat,lon\n" + "".join(rows))
    hmp.write("ranges.csv", "agent,other,time,range\n" + "".join(f"a,b,{i},1105.7\n" for i in range(91)))
    job = """motion: {model: random_walk, noise: 1e5}
observations: [{sensor: position, file: fixes.csv, sd: 1}, {sensor: range, file: ranges.csv, sd: 5}]
queries:
- {name: near, agent: a, other: b, within: 1120}
- {name: nearer, agent: a, other: b, within: 1090}
- {name: box, agent: b, inside: [[-1, 0.005], [45, 0.005], [91, 0.005], [91, 40], [-1, 40]]}
"""
    hmp("track", hmp.write("job.yaml", job))
    assert max(float(row["residual"]) for row in hmp.table("job.h5", "residuals")) < 5
    for row in hmp.table("job.h5", "queries"):
        assert float(row["probability"]) == pytest.approx(float(row["query"] != "nearer"), abs=1e-3)


@pytest.mark.parametrize(
    ("job", "complaint"),
    [
        (
            "observations: {sensor: proximity, file: a.csv}",
            "job.yaml, line 2, column 1: a proximity sensor needs a range",
        ),
        ("observations: {sensor: proximity, file: a.csv, range: 1, silence: true}", "needs the job's step"),
        ("observations: {sensor: offset, file: a.csv, wrong_identity: 0.1}", "has no wrong_identity"),
        ("observations: {sensor: position, file: a.csv, outliers: {probability: 2, sd: 1}}", "a probability"),
        ("agents: a.csv\nqueries: {name: q, agent: a, within: 1}", "either other and within, or inside"),
        (
            "agents: a.csv\nqueries: {name: q, agent: a, other: z, within: 1}",
            'job.yaml, line 3: no file has an agent "z"',
        ),
        ("agents: a.csv\nmap: walls.csv", "walls.csv, line 3: a wall needs both its ends"),
    ],
)
def test_a_model_that_makes_no_sense_is_refused(hmp, job, complaint):
    hmp.write("a.csv", "agent,time,x,y,sd\na,0,0,0,1\n")
    hmp.write("walls.csv", "x1,y1,x2,y2\n0,1,2,3\n4,5,,\n")
    assert complaint in hmp.refusal("track", hmp.write("job.yaml", WALK + job))
