"""The adaptive model: its accuracy, what must not change its answers, what it reads of a row, and --holdout."""

import gzip

import numpy as np
import pytest
from test_tracking import assert_close, assert_same_bits, columns, csv_text

METRES_PER_DEGREE = 111_195


def track(hmp, header, rows, *options, name="fixes.csv"):
    hmp.write(name, csv_text(header, rows))
    hmp("track", name, "-o", "out.h5", *options)
    return columns(hmp, "out.h5")


def fates(hmp, result="out.h5"):
    return {int(row["line"]): row["fate"] for row in hmp.table(result, "residuals")}


def fleet(hmp, agents, steps):
    wildness = ("--manoeuvres", 0.05, "--outliers", 0.02)
    hmp("simulate", "fleet", "--agents", agents, "--steps", steps, *wildness, "-o", "fleet.csv", "--truth", "truth.csv")
    truth = np.loadtxt(hmp.folder / "truth.csv", delimiter=",", skiprows=1)
    return truth[np.lexsort((truth[:, 1], truth[:, 0]))]


def circle(count=120, sd=3.0):
    """Times, true places, velocities and fixes of a boat that goes round at 5 m/s."""
    time = 10.0 * np.arange(count)
    place = 200 * np.exp(time / 40 * 1j)
    noise = np.random.default_rng(1).normal(0, sd, (2, count))
    return time, place, place * 1j / 40, place + noise[0] + 1j * noise[1]


def degrees(places):
    """On the equator, astride the date line."""
    return (places.real / 111_319.5 + 360) % 360 - 180, places.imag / 110_574.3


def misses(found, places):
    longitude, latitude = degrees(places)
    return METRES_PER_DEGREE * np.hypot(
        (found["longitude"] - longitude + 180) % 360 - 180, found["latitude"] - latitude
    )


@pytest.mark.parametrize("options", [(), ("--sd", 3), ("--mode", "filter")])
def test_ellipses_cover_the_truth_despite_manoeuvres_and_outliers(hmp, options):
    truth = fleet(hmp, 20, 200)
    hmp("track", "fleet.csv", *options)
    found = columns(hmp, "fleet.h5")
    squares = (found["x"] - truth[:, 2]) ** 2 + (found["y"] - truth[:, 3]) ** 2
    is_filter = "filter" in options
    assert (0.9 if is_filter else 0.92) < np.mean(squares / found["var_x"] < 5.991) < 0.98
    assert np.sqrt(np.quantile(squares, 0.95)) < (9 if is_filter else 4.5)
    assert hmp.facts("fleet.h5")["exact"] == "false"
    rows = columns(hmp, "fleet.h5", "residuals")
    errors = np.hypot(rows["x"] - truth[:, 2], rows["y"] - truth[:, 3])
    assert np.mean(rows["outlier"][errors > 100] > 0.5) > 0.9
    assert np.mean(rows["outlier"][errors < 15] > 0.5) < 0.01
    assert np.all(rows["sd"] == 3) if "--sd" in options else np.median(rows["sd"]) == pytest.approx(3, rel=0.2)


def test_a_track_that_is_learnt_in_parts_is_the_same_on_any_ranks_and_parts(hmp):
    fleet(hmp, 1, 25_000)
    hmp("track", "fleet.csv", "-o", "one.h5", "--parts", 5)
    hmp("track", "fleet.csv", "-o", "three.h5", "--parts", 5, ranks=3)
    assert_same_bits(hmp, "one.h5", "three.h5")
    hmp("track", "fleet.csv", "-o", "whole.h5", "--parts", 1)
    assert_close(columns(hmp, "one.h5"), columns(hmp, "whole.h5"), 1e-6)


@pytest.mark.parametrize("mode", ["smooth", "filter"])
def test_more_states_change_no_other_answer(hmp, mode):
    fleet(hmp, 2, 60)
    hmp.write("at.csv", "agent,time\n1,-500\n2,7.0001\n")
    hmp("track", "fleet.csv", "--mode", mode, "-o", "few.h5")
    hmp("track", "fleet.csv", "--mode", mode, "--step", 0.01, "--ahead", 9, "--at", "at.csv", "--parts", 200)
    few, many = columns(hmp, "few.h5"), columns(hmp, "fleet.h5")
    wanted = set(zip(few["agent"], few["time"], strict=True))
    kept = [key in wanted for key in zip(many["agent"], many["time"], strict=True)]
    assert_close(few, {key: values[kept] for key, values in many.items()}, 1e-5)


def test_a_filter_does_not_foresee_a_turn(hmp):
    noise = np.random.default_rng(2).normal(0, 1, (200, 2))
    rows = [(t, 5 * min(t, 100) + noise[t, 0], 40 * max(t - 100, 0) + noise[t, 1]) for t in range(200)]
    found = track(hmp, "time,x,y", rows, "--mode", "filter", "--step", 0.5)
    assert abs(found["y"][201]) < 3
    assert found["var_y"][201] < 3 * np.median(found["var_y"][101:201:2])
    assert found["y"][2 * 105] == pytest.approx(200, abs=5)


def test_the_units_of_a_plane_do_not_matter(hmp):
    time, _, _, fixes = circle()
    usual = track(hmp, "time,x,y", zip(time, fixes.real, fixes.imag, strict=True))
    for length, duration in ((1e-6, 100), (1e6, 1e-3)):
        found = track(hmp, "time,x,y", zip(time * duration, fixes.real * length, fixes.imag * length, strict=True))
        np.testing.assert_allclose(found["x"] / length, usual["x"], atol=1e-3)
        np.testing.assert_allclose(found["var_x"] / length**2, usual["var_x"], rtol=1e-3)


@pytest.mark.parametrize(
    "xs", [[4], [4, 9], [4, 9, 14], [7] * 50, list(range(0, 500, 10)), [round(t / 30) for t in range(150)]]
)
def test_short_still_exact_and_rounded_tracks_stay_on_their_fixes(hmp, xs):
    found = track(hmp, "time,x,y", [(t, x, 1) for t, x in enumerate(xs)], "--ahead", 5)
    np.testing.assert_allclose(found["x"][:-1], xs, atol=0.75)
    assert np.all(found["var_x"] > 0)
    assert np.all(found["var_x"] < 1e4)
    assert set(fates(hmp).values()) == {"used"}


@pytest.mark.parametrize("place", [0, 1, 60, 119])
def test_a_wild_fix_is_flagged_and_moves_nothing(hmp, place):
    time, truth, _, fixes = circle()
    longitude, latitude = degrees(fixes)
    longitude[place] = 54.8
    found = track(hmp, "time,lon,lat", zip(time, longitude, latitude, strict=True))
    assert [line for line, fate in fates(hmp).items() if fate == "outlier"] == [place + 2]
    assert misses(found, truth).max() < 30


@pytest.mark.parametrize(("lasts", "is_real"), [(60, True), (10, True), (2, False)])
def test_a_track_leaps_only_if_it_stays_there(hmp, lasts, is_real):
    time, truth, _, fixes = circle()
    for places in (fixes, truth)[: 1 + is_real]:
        places[60 : 60 + lasts] += 50_000
    assert misses(track(hmp, "time,lon,lat", zip(time, *degrees(fixes), strict=True)), truth).max() < 30


def test_the_outings_of_a_resting_animal_are_no_outliers(hmp):
    steps = np.arange(400)
    truth = np.maximum(0, 3 - abs(steps % 80 - 40)) * (240 + 180j)
    fixes = truth + np.random.default_rng(0).normal(0, 5, (400, 2)) @ [1, 1j]
    assert misses(track(hmp, "time,lon,lat", zip(60 * steps, *degrees(fixes), strict=True)), truth).max() < 30


@pytest.mark.parametrize(("heading", "unit"), [("SOG", 1852 / 3600), ("speed", 1), ("speed", 1 / 3.6)])
def test_speeds_and_courses_sharpen_a_track_and_sentinels_do_not_spoil_it(hmp, heading, unit):
    time = 10.0 * np.arange(120)
    truth = 2000 * np.exp(time / 400 * 1j)
    fixes = truth + np.random.default_rng(4).normal(0, 1, (120, 2)) @ [1, 1j]
    speed, course = [5 / unit] * 120, list(-np.degrees(time / 400) % 360)
    speed[7], course[9], course[11] = "fast", 360 if heading == "SOG" else 511, ""
    rows = list(zip(time, *degrees(fixes), speed, course, strict=True))
    header = f"time,lon,lat,{heading},{'COG' if heading == 'SOG' else 'course'}"
    found = track(hmp, header, rows)
    np.testing.assert_allclose(np.hypot(found["vx"], found["vy"]), 5, rtol=0.03)
    assert np.all(columns(hmp, "out.h5", "agents")["velocity_sd"] < 0.1)
    assert misses(found, truth).max() < 2.5


def test_an_argos_ellipse_counts_only_across_itself(hmp):
    random, count = np.random.default_rng(3), 100
    bearing = random.uniform(0, 180, count)
    along = 1j * np.exp(-1j * np.radians(bearing))
    fixes = along * (random.normal(0, 5000, count) + 1j * random.normal(0, 50, count))
    rows = [(3600 * i, *degrees(fixes[i]), 7071, 71, bearing[i]) for i in range(count)]
    found = track(hmp, "time,lon,lat,smaj,smin,eor", rows, "--parts", 3)
    assert np.median(misses(found, np.zeros(count))) < 60
    assert np.any(found["cov_x_y"] != 0)


@pytest.mark.parametrize("model", [(), ("--motion", "constant_velocity")])
def test_a_repeated_row_is_one_report_unless_its_sd_is_stated(hmp, model):
    time, _, _, fixes = circle(40)
    rows = list(zip(time, fixes.real, fixes.imag, strict=True))
    once = track(hmp, "time,x,y", rows, *model)
    assert_close(once, track(hmp, "time,x,y", rows + rows, *model))
    assert [fate for _, fate in sorted(fates(hmp).items())] == ["used"] * 40 + ["repeat"] * 40
    track(hmp, "time,x,y", rows + rows, *model, "--sd", 3)
    assert set(fates(hmp).values()) == {"used"}


def test_a_track_that_overflows_is_flagged_and_stops_no_other(hmp):
    time, truth, _, fixes = circle(40)
    rows = [("good", *row) for row in zip(time, fixes.real, fixes.imag, strict=True)]
    hmp.write("fixes.csv", csv_text("agent,time,x,y", rows + [("bad", t, 1e300 * (t % 2), 0) for t in range(9)]))
    assert "overflow" in hmp("track", "fixes.csv", status=3).stderr
    assert [row["status"] for row in hmp.table("fixes.h5", "agents")] == ["unplaced", "solved"]
    np.testing.assert_allclose(columns(hmp, "fixes.h5")["x"][9:], truth.real, atol=10)


def test_priors_hold_and_an_agent_needs_no_fix(hmp):
    time, _, _, fixes = circle(40)
    hmp.write("fixes.csv", csv_text("agent,time,x,y", zip("a" * 40, time, fixes.real, fixes.imag, strict=True)))
    hmp.write("agents.csv", "agent,time,x,y,sd,vx,vy,velocity_sd\na,-10,190,-50,0,1,5,0\nb,0,7,8,1,,,\n")
    hmp.write("job.yaml", "agents: agents.csv\nobservations:\n- {sensor: position, file: fixes.csv}\n")
    hmp("track", "job.yaml", "--ahead", 10)
    found = columns(hmp, "job.h5")
    assert [row["motion"] for row in hmp.table("job.h5", "agents")] == ["adaptive"] * 2
    assert [found[key][0] for key in ("x", "y", "vx", "vy")] == pytest.approx([190, -50, 1, 5])
    assert found["x"][-1] == pytest.approx(7)
    assert 1 < found["var_x"][-1] < 1e6


def test_the_adaptive_motion_takes_no_stated_noise(hmp):
    hmp.write("fixes.csv", "time,x,y\n0,0,0\n")
    assert "learns its own noise" in hmp.refusal("track", "fixes.csv", "--motion", "adaptive", "--noise", 1)


def test_holdout_measures_hidden_fixes_and_leaves_the_result_alone(hmp):
    time, _, _, fixes = circle(101)
    track(hmp, "time,x,y", zip(time, fixes.real, fixes.imag, strict=True))
    printed = hmp("track", "fixes.csv", "--holdout", "-o", "held.h5", ranks=2).stdout
    assert printed.count("every fifth fix (20 hidden)") == 1
    assert_same_bits(hmp, "out.h5", "held.h5")
    facts = hmp.facts("held.h5")
    lines = np.sort(abs(fixes[4::5] - (fixes[3:-1:5] + fixes[5::5]) / 2))
    assert float(facts["holdout_single_lines_median"]) == pytest.approx(lines[9])

    hmp.write("at.csv", csv_text("time", zip(time[4::5], strict=True)))
    kept = np.arange(101) % 5 != 4
    found = track(hmp, "time,x,y", zip(time[kept], fixes.real[kept], fixes.imag[kept], strict=True), "--at", "at.csv")
    errors = np.sort(abs(found["x"] + 1j * found["y"] - fixes)[~kept])
    assert float(facts["holdout_single_p95"]) == pytest.approx(errors[18])


def gpx(*tracks):
    body = "".join(f"<trk><name>{name}</name><trkseg>\n{points}</trkseg></trk>" for name, points in tracks)
    return (
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="1"><time>2020-01-01</time></wpt>{body}</gpx>'
    )


def point(second, latitude=50):
    time = f"<time>2020-01-01T00:00:0{second}Z</time>" if second is not None else ""
    return f'<trkpt lat="{latitude}" lon="8">{time}</trkpt>\n'


def test_gpx_tracks_are_agents(hmp):
    hmp.write("day.gpx.gz", gzip.compress(gpx(("out", point(0) + point(None)), ("back", point(5, 51))).encode()))
    hmp("track", "day.gpx.gz", ranks=2)
    rows = [(row["agent"], row["time"], round(float(row["latitude"]))) for row in hmp.table("day.h5", "tracks")]
    assert rows == [("day/back", "2020-01-01T00:00:05Z", 51), ("day/out", "2020-01-01T00:00:00Z", 50)]
    assert fates(hmp, "day.h5") == {2: "used", 3: "blank", 5: "used"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (gpx(("a", point(0, 95))), 'bad.gpx, line 2: "95" is not a lat'),
        (gpx(("a", point("x"))), "is not an ISO 8601 time"),
        (gpx(("a", point(None))), "no track point has a time"),
        (gpx(("a", point(0)))[:-9], "bad.gpx, line 3: bad XML"),
        ("<kml/>", "this is not GPX"),
    ],
)
def test_bad_gpx_is_refused(hmp, text, complaint):
    hmp.write("bad.gpx", text)
    assert complaint in hmp.refusal("track", "bad.gpx")


def test_the_wild_fix_in_the_solent_is_flagged(hmp, data):
    hmp("track", data / "ais" / "SolentAIS_20160112_130211.csv", "-o", "out.h5")
    rows = columns(hmp, "out.h5", "residuals")
    assert rows["outlier"][rows["line"] == 8209] > 0.999
    assert columns(hmp, "out.h5")["longitude"].max() < 0
