"""Robots with odometry: simulated teams whose sensors have known faults, and the published runs."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

LANDMARKS = {6: -6 - 5j, 7: 7 - 4j, 8: 5 + 6j, 9: -5 + 7j}
STEP, COUNT, START = 0.1, 900, 1248444000
MANUAL = Path(__file__).resolve().parents[2] / "docs" / "robots.md"


class Robot:
    """Its commands lead its motion by 0.3 s, and it goes 10% further than they say."""

    def __init__(self, seed):
        random = self.random = np.random.default_rng(seed)
        self.time = START + STEP * np.arange(COUNT)
        self.speed = np.repeat(random.uniform(0.1, 0.5, COUNT // 20), 20)
        self.turn_rate = np.repeat(random.uniform(-0.4, 0.8, COUNT // 15), 15)
        length, turn = (STEP * np.concatenate([[0] * 4, rate[:-4]]) for rate in (1.1 * self.speed, self.turn_rate))
        turn += random.normal(0, 0.002, COUNT)
        self.heading = 2.5 * seed + np.cumsum(turn)
        length += random.normal(0, 0.002, COUNT)
        self.place = seed - 2 + np.cumsum(length * np.exp(1j * (self.heading - turn / 2)))

    def odometry(self):
        return list(zip(self.time, self.speed, self.turn_rate, strict=True))

    def sightings(self, targets, every=3):
        """Rows of time, target, range and bearing. Ranges are 5% too long, and bearings 0.03 too far left."""
        for i in range(0, COUNT, every):
            name = self.random.choice(list(targets))
            seen = (np.broadcast_to(targets[name], COUNT)[i] - self.place[i]) * np.exp(-1j * self.heading[i])
            noise = self.random.normal(0, [0.05, 0.01])
            yield [self.time[i], name, 1.05 * abs(seen) + noise[0], np.angle(seen) + 0.03 + noise[1]]


def lines(rows, header="", delimiter=","):
    return header + "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def write_folder(hmp, team):
    """Robot 1 sees the landmarks and robot 2, which sees only robot 1. Every 25th barcode of robot 1's is misread."""
    hmp.write("run/Barcodes.dat", lines([(n, n + 5) for n in range(1, 10)], "# Subject #    Barcode #\n", " \t "))
    landmarks = [(n, at.real, at.imag, 1e-4, 1e-4) for n, at in LANDMARKS.items()]
    hmp.write(
        "run/Landmark_Groundtruth.dat",
        lines(landmarks, "# Subject #    x [m]    y [m]    x std-dev [m]    y std-dev [m]\n", " \t "),
    )
    hmp.write("run/Robot1_Groundtruth.dat.gz", b"this is never read")
    for name, targets in (1, LANDMARKS | {2: team[2].place}), (2, {1: team[1].place}):
        rows = [[time, target + 5, *rest] for time, target, *rest in team[name].sightings(targets)]
        for row in rows[10::25] if name == 1 else []:
            row[1] = 11 + (row[1] + 2) % 4
        rows.append([START, 99, 1, 0])
        text = lines(rows, "# Time [s]    Subject #    range [m]    bearing [rad]\n", " \t ")
        hmp.write(f"run/Robot{name}_Measurement.dat.gz", gzip.compress(text.encode()))
        hmp.write(
            f"run/Robot{name}_Odometry.dat",
            lines(team[name].odometry(), "# Time [s]    forward velocity [m/s]    angular velocity[rad/s]\n", " \t "),
        )


def write_job(hmp, team, *sensors, landmarks=LANDMARKS):
    rows = [(name, *row) for name, robot in team.items() for row in robot.odometry()]
    hmp.write("odometry.csv", lines(rows, "agent,time,speed,turn_rate\n"))
    hmp.write("map.csv", lines([(n, at.real, at.imag) for n, at in landmarks.items()], "agent,x,y\n"))
    entries = "".join(f"  - {{{entry}}}\n" for entry in ["sensor: odometry, file: odometry.csv", *sensors])
    return hmp.write("job.yaml", ("agents: map.csv\n" if landmarks else "") + "observations:\n" + entries)


def score(hmp, job, truths, **options):
    """The RMSE, and the coverage of the 95% ellipses. `truths` has each agent's times and complex places."""
    wanted = [(str(name), f"{time:.4f}") for name, (times, _) in truths.items() for time in times]
    hmp("track", job, "--at", hmp.write("at.csv", lines(wanted, "agent,time\n")), "-o", "out.h5", **options)
    rows = {(row["agent"], f"{float(row['time']):.4f}"): row for row in hmp.table("out.h5", "tracks")}
    x, y, xx, yy, xy = np.array(
        [[rows[key][c] for c in ("x", "y", "var_x", "var_y", "cov_x_y")] for key in wanted], float
    ).T
    error = x + 1j * y - np.concatenate([places for _, places in truths.values()])
    distance = (yy * error.real**2 - 2 * xy * error.real * error.imag + xx * error.imag**2) / (xx * yy - xy**2)
    return np.sqrt(np.mean(abs(error) ** 2)), np.mean(distance < 5.991)


def truths_of(team):
    return {name: (robot.time, robot.place) for name, robot in team.items()}


def learnt(hmp, agent):
    return {
        row["parameter"]: float(row["value"]) for row in hmp.table("out.h5", "calibration") if row["agent"] == agent
    }


@pytest.fixture
def team():
    return {1: Robot(1), 2: Robot(2)}


def test_a_folder_gives_tracks_calibrations_and_outliers(hmp, team):
    write_folder(hmp, team)
    rmse, coverage = score(hmp, "run", truths_of(team))
    assert rmse < 0.05
    assert coverage > 0.85
    found = learnt(hmp, "1")
    expected = {"distance_scale": 1.1, "lag": 0.3, "range_scale": 1.05, "bearing_bias": 0.03, "foreshortening": 0}
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.02)
    flagged = [int(row["line"]) for row in hmp.table("out.h5", "residuals") if float(row["outlier"]) > 0.9]
    assert flagged == list(range(12, 302, 25))


def test_ranks_and_more_states_change_no_answer(hmp, team):
    write_folder(hmp, team)
    hmp("track", "run", "-o", "one.h5")
    hmp("track", "run", "-o", "two.h5", ranks=2)
    assert hmp.bits("one.h5") == hmp.bits("two.h5")
    hmp("track", "run", "--step", "0.25", "-o", "more.h5")
    few, more = ({tuple(row.values()) for row in hmp.table(name, "tracks")} for name in ("one.h5", "more.h5"))
    assert few < more


def test_ranges_alone_place_a_robot_whose_steps_were_saved_as_reals(hmp):
    """The errors of one run move together, so coverage takes many runs to measure."""
    hmp.write("Plaza1_beacons.csv", lines([(n, at.real, at.imag) for n, at in LANDMARKS.items()], "agent,x,y\n"))
    job = hmp.write("job.yaml", manual_job().replace("Plaza1_DR", "steps").replace("Plaza1_TD", "ranges"))
    coverages = []
    for robot in map(Robot, range(12)):
        np.savetxt(hmp.folder / "ranges.txt", [(t, 2, n, r) for t, n, r, _ in robot.sightings(LANDMARKS, every=2)])
        np.savetxt(hmp.folder / "steps.txt", np.array(robot.odometry()) * [1, STEP, STEP] + [STEP, 0, 0])
        rmse, coverage = score(hmp, job, truths_of({2: robot}))
        assert rmse < 0.1
        assert learnt(hmp, "2")["range_scale"] == pytest.approx(1.05, abs=0.02)
        coverages.append(coverage)
    assert np.mean(coverages) > 0.85


def test_ellipses_cover_a_long_stretch_of_odometry_alone(hmp):
    """A minute of sightings says little of the odometry's noise, on which the next four minutes depend."""
    hmp.write("map.csv", lines([(n, at.real, at.imag) for n, at in LANDMARKS.items()], "agent,x,y\n"))
    sensors = "{sensor: odometry, file: steps.csv, agent: r}, {sensor: range_bearing, file: seen.csv, agent: r}"
    job = hmp.write("job.yaml", f"agents: map.csv\nobservations: [{sensors}]\n")
    time, coverages = np.arange(600) / 2, []
    for draw in map(np.random.default_rng, range(30)):
        told = np.repeat(draw.uniform([0.1, -0.15], [0.3, 0.2], (150, 2)), 4, axis=0)
        length, turn = (told + draw.normal(0, 0.007, told.shape)).T
        heading = np.cumsum(turn)
        place = np.cumsum(length * np.exp(1j * (heading - turn / 2)))
        names = draw.choice(list(LANDMARKS), 120)
        seen = ([LANDMARKS[name] for name in names] - place[:120]) * np.exp(-1j * heading[:120])
        readings = [abs(seen), np.angle(seen)] + draw.standard_t(4, (2, 120)) * [[0.05], [0.01]]
        hmp.write("steps.csv", lines(np.column_stack([time, told]), "time,distance,turn\n"))
        hmp.write("seen.csv", lines(zip(time, names, *readings, strict=False), "time,other,range,bearing\n"))
        coverages.append(score(hmp, job, {"r": (time[120:], place[120:])})[1])
    assert np.mean(coverages) > 0.9


@pytest.mark.parametrize("sd", [0.3, 3])
def test_sparse_fixes_have_their_noise_learnt(hmp, sd):
    """With half a minute between fixes, the track can bend to meet each, and leaves little in the residuals."""
    sensors = "{sensor: odometry, file: steps.csv, agent: r}, {sensor: position, file: fixes.csv, agent: r}"
    job = hmp.write("job.yaml", f"observations: [{sensors}]\n")
    time, coverages, sds = np.arange(601.0), [], []
    for draw in map(np.random.default_rng, range(15)):
        told = draw.uniform([2, -0.4], [4, 0.4], (len(time), 2))
        length, turn = (told + draw.normal(0, [sd / 60, sd / 100], told.shape)).T
        heading = np.cumsum(turn)
        place = np.cumsum(length * np.sinc(turn / 2 / np.pi) * np.exp(1j * (heading - turn / 2)))
        fixes = np.column_stack([place.real, place.imag]) + draw.normal(0, sd, told.shape)
        hmp.write("steps.csv", lines(np.column_stack([time, told]), "time,distance,turn\n"))
        hmp.write("fixes.csv", lines(np.column_stack([time, fixes])[::30], "time,x,y\n"))
        coverages.append(score(hmp, job, {"r": (time, place)})[1])
        sds.append(learnt(hmp, "r")["x_sd"])
    assert np.mean(coverages) > 0.9
    assert np.median(sds) == pytest.approx(sd, rel=0.3)


def test_fixes_and_relative_poses_in_degrees(hmp, team):
    one, two = team[1], team[2]
    fixes = one.place + one.random.normal(0, 0.1, (COUNT, 2)) @ [1, 1j]
    seen = (two.place - one.place) * np.exp(-1j * one.heading) + one.random.normal(0, 0.02, (COUNT, 2)) @ [1, 1j]
    turn = np.degrees(two.heading - one.heading + one.random.normal(0, 0.01, COUNT)) % 360
    hmp.write("fixes.csv", lines(np.column_stack([one.time, fixes.real, fixes.imag])[::5], "time,x,y\n"))
    rows = [(2, *row) for row in np.column_stack([one.time, seen.real, seen.imag, turn])[::7]]
    hmp.write("poses.csv", lines(rows, "other,time,dx,dy,turn (deg)\n"))
    sensors = "sensor: position, file: fixes.csv, agent: 1, sd: 0.1", "sensor: relative_pose, file: poses.csv, agent: 1"
    rmse, coverage = score(hmp, write_job(hmp, team, *sensors, landmarks={}), truths_of(team))
    assert rmse < 0.08
    assert coverage > 0.85
    assert learnt(hmp, "1")["x_sd"] == pytest.approx(0.1)


def test_a_turn_that_odometry_missed_is_found(hmp, team):
    robot = team[1]
    robot.turn_rate[400:405] += 4
    hmp.write("seen.csv", lines(robot.sightings(LANDMARKS), "time,other,range,bearing\n"))
    job = write_job(hmp, {1: robot}, "sensor: range_bearing, file: seen.csv, agent: 1")
    assert score(hmp, job, truths_of({1: robot}))[0] < 0.05


@pytest.mark.parametrize(("last_beacon", "status"), [(30, 3), (30 + 20j, 0)])
def test_a_robot_that_fits_in_two_places_is_unsolved(hmp, last_beacon, status):
    """Ranges to beacons in a row cannot tell a straight drive from its mirror image."""
    draw, beacons = np.random.default_rng(0), dict(enumerate([0j, 15 + 0j, last_beacon + 0j], 1))
    ranges = [(n, t, abs(8j + 0.2 * t - at) + draw.normal(0, 0.1)) for t in range(200) for n, at in beacons.items()]
    hmp.write("agents.csv", lines([(n, at.real, at.imag) for n, at in beacons.items()], "agent,x,y\n"))
    hmp.write("ranges.csv", lines(ranges, "other,time,range\n"))
    hmp.write("steps.csv", lines([(t, *draw.normal((0.2, 0), 0.002)) for t in range(200)], "time,distance,turn\n"))
    sensors = "{sensor: odometry, file: steps.csv, agent: r}, {sensor: range, file: ranges.csv, agent: r}"
    hmp("track", hmp.write("job.yaml", f"agents: agents.csv\nobservations: [{sensors}]\n"), status=status)
    assert hmp.table("job.h5", "agents")[-1]["status"] == ("unsolved" if status else "solved")


def test_a_robot_that_nothing_ties_to_the_map_is_unsolved(hmp, team):
    hmp.write("seen.csv", lines(team[1].sightings(LANDMARKS), "time,other,range,bearing\n"))
    job = write_job(hmp, team, "sensor: range_bearing, file: seen.csv, agent: 1")
    assert 'agent "2"' in hmp("track", job, "-o", "out.h5", status=3).stderr
    assert [row["agent"] for row in hmp.table("out.h5", "agents") if row["status"] != "solved"] == ["2"]
    assert {row["agent"] for row in hmp.table("out.h5", "tracks") if row["x"]} == {"1"}


@pytest.mark.parametrize(
    ("row", "option", "cause"),
    [
        ("1,5,4,1,0", [], 'seen.csv, line 2: agent "4" has no odometry'),
        ("1,5,1,1,0", [], "sees itself"),
        ("6,5,1,1,0", [], "is a landmark"),
        ("1,5,6,1,45", [], "bearing (deg)"),
        ("1,5,6,1,0", ["--mode", "filter"], "take no mode"),
        ("1,5,6,1,0", ["--lag", "5"], "take no mode, lag"),
        ("1,5,6,1,0", ["--messages", "particles"], "only --messages gaussian"),
    ],
)
def test_refusals(hmp, team, row, option, cause):
    hmp.write("seen.csv", f"agent,time,other,range,bearing\n{row}\n")
    assert cause in hmp.refusal("track", write_job(hmp, team, "sensor: range_bearing, file: seen.csv"), *option)


def test_a_folder_that_lacks_a_file_is_refused(hmp, team):
    write_folder(hmp, team)
    (hmp.folder / "run" / "Robot2_Odometry.dat").unlink()
    assert "Robot2_Odometry.dat" in hmp.refusal("track", "run")


def manual_job():
    return re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S)[1]


def test_plaza(hmp, data):
    truth = np.loadtxt(data / "range" / "Plaza1_truth.csv", delimiter=",", skiprows=1)
    job = hmp.write("job.yaml", manual_job().replace("Plaza1_", f"{data}/range/Plaza1_"))
    assert score(hmp, job, {2: (truth[:, 0], truth[:, 1:3] @ [1, 1j])})[0] < 0.25
    assert learnt(hmp, "2")["range_scale"] == pytest.approx(1.07, abs=0.01)


def test_mrclam(hmp, data):
    run = data / "mrclam" / "MRCLAM_Dataset6"
    truths = {n: np.loadtxt(run / f"Robot{n}_Groundtruth.dat.gz")[::100] for n in range(1, 6)}
    rmse, coverage = score(hmp, run, {n: (rows[:, 0], rows[:, 1:3] @ [1, 1j]) for n, rows in truths.items()})
    assert rmse < 0.084
    assert coverage > 0.85
