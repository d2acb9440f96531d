"""hmp explain, against runs from which the observation really is left out."""

import csv
import io
import math
import random
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
EXAMPLES = ROOT / "jobs" / "examples"


def reasons(hmp, result, *options):
    return list(csv.DictReader(io.StringIO(hmp("explain", result, "--csv", *options).stdout)))


def copy_case(hmp, name):
    shutil.copytree(CASES / name, hmp.folder, dirs_exist_ok=True)


def belief(hmp, result, agent, time):
    """The mean, in the result's coordinates, and the covariance."""
    shown = hmp("export", result, "tracks", "--agent", agent, "--from", time, "--to", time).stdout
    (row,) = csv.DictReader(io.StringIO(shown))
    axes = ("x", "y") if "x" in row else ("longitude", "latitude")
    covariance = [[float(row[key]) for key in keys] for keys in (("var_x", "cov_x_y"), ("cov_x_y", "var_y"))]
    return np.array([float(row[axis]) for axis in axes]), np.array(covariance)


def divergence(first, second):
    shift, precision = second[0] - first[0], np.linalg.inv(second[1])
    ratio = precision @ first[1]
    return (np.trace(ratio) - 2 + shift @ precision @ shift - math.log(np.linalg.det(ratio))) / 2


def rerun_without(hmp, reason, *command):
    """Runs the command into without.h5, with the reason's line gone from its file."""
    path = hmp.folder / reason["file"]
    original = path.read_text()
    lines = original.splitlines(keepends=True)
    del lines[int(reason["line"]) - 1]
    path.write_text("".join(lines))
    hmp(*command, "-o", "without.h5")
    path.write_text(original)


def beliefs_without(hmp, found, agent, time, *command):
    hmp.write("at.csv", f"agent,time\n{agent},{time}\n")
    for reason in found:
        rerun_without(hmp, reason, *command, "--at", "at.csv")
        yield reason, belief(hmp, "without.h5", agent, time)


def assert_matches(reason, with_all, without, nats, metres):
    assert float(reason["nats"]) == pytest.approx(divergence(with_all, without), **nats)
    assert [float(reason["x"]), float(reason["y"])] == pytest.approx(without[0], abs=metres)
    assert float(reason["sd"]) == pytest.approx(math.sqrt(np.trace(without[1]) / 2), abs=metres)


def write_walk(hmp, count, agents=1, spacing=1):
    draws = random.Random(count)
    rows = [
        f"a{agent},{spacing * step},{3 * step + draws.gauss(0, 2):.2f},{50 * agent + draws.gauss(0, 2):.2f}\n"
        for step in range(count)
        for agent in range(agents)
    ]
    hmp.write("walk.csv", "agent,time,x,y\n" + "".join(rows))


def test_a_relay_leads_to_the_fix_through_the_agents_between(hmp):
    copy_case(hmp, "alarm-relay")
    hmp("track", "job.yaml")
    with_all = belief(hmp, "job.h5", "alice", 0)
    found = reasons(hmp, "job.h5", "--agent", "alice", "--time", 0, "--top", 3)
    assert {(row["file"], row["line"], row["through"], row["exact"]) for row in found} == {
        ("contacts.csv", "2", "bob > alice", "false"),
        ("contacts.csv", "3", "carol > bob > alice", "false"),
        ("fixes.csv", "2", "carol > bob > alice", "false"),
    }
    for reason, without in beliefs_without(hmp, found, "alice", 0, "track", "job.yaml"):
        assert_matches(reason, with_all, without, {"rel": 0.05}, 6)

    for name in ("agents.csv", "contacts.csv", "fixes.csv", "job.yaml"):
        (hmp.folder / name).unlink()
    text = hmp("explain", "job.h5", "--agent", "alice", "--time", 0).stdout
    assert "alice met bob at 0, bob met carol at 0, and carol had a fix at 4 (fixes.csv:2)." in text
    assert "These figures are approximate." in text


def test_a_query_is_explained_by_the_contacts(hmp):
    copy_case(hmp, "alarm-relay")
    hmp("track", "job.yaml")
    found = reasons(hmp, "job.h5", "--query", "ac", "--time", 2, "--top", 2)
    assert {row["file"] for row in found} == {"contacts.csv"}
    rerun_without(hmp, found[0], "track", "job.yaml")
    (truth,) = (row for row in hmp.table("without.h5", "queries") if (row["query"], row["time"]) == ("ac", "2"))
    assert float(found[0]["probability"]) == pytest.approx(float(truth["probability"]), rel=0.3)
    assert hmp("explain", "job.h5", "--query", "ab").stdout.startswith("At 0, alice is within 10 m of bob")


def test_linked_agents_are_explained_exactly(hmp):
    copy_case(hmp, "linked")
    hmp("track", "job.yaml", "--parts", 3)
    with_all = belief(hmp, "job.h5", "r3", 3)
    everything = reasons(hmp, "job.h5", "--agent", "r3", "--time", 3, "--top", 1000)
    found = reasons(hmp, "job.h5", "--agent", "r3", "--time", 3, "--top", 8)
    assert found == everything[:8]
    assert {row["exact"] for row in found} == {"true"}
    found = [next(row for row in everything if row["file"] == file) for file in ("fixes.csv", "offsets.csv")]
    for reason, without in beliefs_without(hmp, found, "r3", 3, "track", "job.yaml"):
        assert_matches(reason, with_all, without, {"rel": 1e-6}, 1e-6)


@pytest.mark.parametrize(("options", "last"), [((), 59), (("--mode", "filter"), 30), (("--lag", 2), 32)])
def test_only_what_the_run_used_is_weighed(hmp, options, last):
    write_walk(hmp, 60, agents=3)
    command = ("track", "walk.csv", "--noise", 0.3, "--sd", 2, *options)
    hmp(*command)
    found = reasons(hmp, "walk.h5", "--agent", "a1", "--time", 30, "--top", 60)
    assert max(int(row["observation"].split()[-1]) for row in found) == last
    with_all = belief(hmp, "walk.h5", "a1", 30)
    for reason, without in beliefs_without(hmp, found[:3], "a1", 30, *command):
        assert_matches(reason, with_all, without, {"rel": 1e-6}, 1e-6)


@pytest.mark.parametrize(("motion", "tolerance"), [("constant_velocity", 1e-6), ("static", 0.2)])
def test_a_neighbourhood_stands_for_a_long_track(hmp, motion, tolerance):
    write_walk(hmp, 600)
    if motion == "static":
        hmp.write("walk.csv", "agent,time,x,y\n" + "".join(f"a0,{t},{t % 7},{t % 5}\n" for t in range(600)))
    command = ("track", "walk.csv", "--motion", motion, "--noise", 0.3, "--sd", 2)
    hmp(*command)
    time = 0 if motion == "static" else 300
    options = ("--agent", "a0", "--time", time, "--top", 2, "--effort", 0.02 if time else 0.001)
    assert "Only a neighbourhood" in hmp("explain", "walk.h5", *options).stdout
    found = reasons(hmp, "walk.h5", *options)
    assert [row["exact"] for row in found] == ["false"] * 2
    with_all = belief(hmp, "walk.h5", "a0", time)
    for reason, without in beliefs_without(hmp, found, "a0", time, *command):
        assert_matches(reason, with_all, without, {"rel": tolerance}, tolerance / 100)


def test_places_on_the_earth_across_the_date_line(hmp):
    rows = [
        f"ship,{60 * i},{(179.99 + 0.004 * i + 180) % 360 - 180:.5f},{60 + 0.0003 * (i % 3):.5f}\n" for i in range(8)
    ]
    hmp.write("ship.csv", "agent,time,longitude,latitude\n" + "".join(rows))
    command = ("track", "ship.csv", "--noise", 0.05, "--sd", 20)
    hmp(*command)
    found = reasons(hmp, "ship.h5", "--agent", "ship", "--time", 180, "--top", 3)
    for reason, (place, covariance) in beliefs_without(hmp, found, "ship", 180, *command):
        assert [float(reason["longitude"]), float(reason["latitude"])] == pytest.approx(place, abs=1e-8)
        assert (float(reason["sd"]) ** 2, reason["exact"]) == (pytest.approx(covariance[0, 0]), "true")


def write_archive(hmp, extra):
    draws = random.Random(1)
    heading, cells = {
        "plain": ("", lambda: ""),
        "speeds": (",speed,course", lambda: f",{draws.gauss(3.6, 0.2):.1f},{draws.gauss(90, 3):.0f}"),
        "ellipses": (
            ",semi_major,semi_minor,orientation",
            lambda: f",{draws.randint(9, 30)},5,{draws.randint(0, 179)}",
        ),
    }[extra]
    rows = [
        f"{name},{30 * i + 7},{0.0015 * i + draws.gauss(0, 1e-4):.6f},{50 + draws.gauss(0, 7e-5):.6f}{cells()}\n"
        for name in "ab"
        for i in range(80)
    ]
    hmp.write("boats.csv", f"agent,time,longitude,latitude{heading}\n" + "".join(rows))


@pytest.mark.parametrize("extra", ["plain", "speeds", "ellipses"])
@pytest.mark.parametrize("options", [("--step", 20, "--ahead", 60, "--parts", 5), ("--mode", "filter")])
def test_an_archive_keeps_the_model_that_it_learnt(hmp, extra, options):
    write_archive(hmp, extra)
    hmp("track", "boats.csv", "--at", hmp.write("early.csv", "time\n-50\n"), *options)
    for time in (7, 1220, 9999) if "filter" in options else (-50, 1220, 9999):
        text = hmp("explain", "boats.h5", "--agent", "b", "--time", time).stdout
        assert "that gives the result's own belief" in text
        assert "These figures are approximate." in text


def test_an_archive_is_explained_nearly_as_it_would_be_learnt_again(hmp):
    write_archive(hmp, "speeds")
    hmp("track", "boats.csv")
    found = reasons(hmp, "boats.h5", "--agent", "b", "--time", 1207, "--top", 1)
    with_all, _ = belief(hmp, "boats.h5", "b", 1207)
    for reason, (place, covariance) in beliefs_without(hmp, found, "b", 1207, "track", "boats.csv"):
        miss = np.array([float(reason["longitude"]), float(reason["latitude"])]) - place
        assert np.linalg.norm(miss) < 0.3 * np.linalg.norm(with_all - place)
        assert float(reason["sd"]) == pytest.approx(math.sqrt(covariance[0, 0]), rel=0.15)


@pytest.mark.parametrize(("case", "agent", "time"), [("outliers", "ship", 0), ("identity-swap", "cy", 2)])
def test_mixtures_are_solved_again_as_mixtures(hmp, case, agent, time):
    copy_case(hmp, case)
    hmp("track", "job.yaml")
    found = reasons(hmp, "job.h5", "--agent", agent, "--time", time, "--top", 3)
    with_all = belief(hmp, "job.h5", agent, time)
    for reason, without in beliefs_without(hmp, found, agent, time, "track", "job.yaml"):
        assert_matches(reason, with_all, without, {"rel": 0.02}, 0.05)
    text = hmp("explain", "job.h5", "--agent", agent, "--time", time).stdout
    assert ("to be outliers" if case == "outliers" else "a fix of ben at 8 may be of cy") in text


def test_silence_is_a_reason(hmp):
    copy_case(hmp, "silence")
    hmp("track", "job.yaml")
    (reason,) = (row for row in reasons(hmp, "job.h5", "--agent", "intruder", "--time", 3) if not row["line"])
    assert reason["observation"] == "intruder did not meet guard at 6 steps from 0 to 5"
    with_all = belief(hmp, "job.h5", "intruder", 3)
    hmp.write("job.yaml", (hmp.folder / "job.yaml").read_text().replace("silence: true", "silence: false"))
    hmp("track", "job.yaml")
    assert_matches(reason, with_all, belief(hmp, "job.h5", "intruder", 3), {"rel": 0.3}, 0.7)


def test_a_crowd_says_what_it_deleted(hmp):
    hmp("simulate", "arena", "--agents", 20, "--steps", 60, "-o", ".")
    command = ("track", "job.yaml", "--rounds", 600)
    hmp(*command)
    fixes = hmp.table("job.h5", "residuals")
    fix = next(row for row in fixes if row["x"] and 20 < int(row["time"]) < 40)
    options = ("--agent", fix["agent"], "--time", fix["time"])
    found = reasons(hmp, "job.h5", *options)[:1]
    assert (found[0]["file"], found[0]["line"]) == ("fixes.csv", fix["line"])
    for reason, (place, _) in beliefs_without(hmp, found, fix["agent"], fix["time"], *command):
        assert math.dist([float(reason["x"]), float(reason["y"])], place) < 0.6 * float(reason["sd"])
    text = hmp("explain", "job.h5", *options).stdout
    assert f"deleted {hmp.facts('job.h5')['edges_deleted']} edges" in text
    assert "Walls were ignored" in text


def test_the_only_fix_is_worth_everything(hmp):
    hmp("track", hmp.write("one.csv", "agent,time,x,y\n=a,0,1,2\n"), "--noise", 1, "--sd", 3)
    (reason,) = reasons(hmp, "one.h5", "--agent", "=a")
    assert (reason["nats"], reason["x"], reason["observation"]) == ("inf", "", "'=a had a fix at 0")


def test_a_result_of_the_first_release_is_explained(hmp):
    found = reasons(hmp, ROOT / "tests" / "results" / "version-1.h5", "--agent", "tug")
    assert [row["nats"] for row in found] == ["inf"]


def test_ranks_change_no_explanation(hmp):
    write_archive(hmp, "speeds")
    hmp("track", "boats.csv", "--parts", 5, "-o", "one.h5")
    hmp("track", "boats.csv", "--parts", 5, "-o", "three.h5", ranks=3)
    assert hmp.bits("one.h5") == hmp.bits("three.h5")


NETWORK = """
variables:
  cause: {states: [yes, no], table: [0.2, 0.8]}
  rival: {states: [yes, no], table: [0.3, 0.7]}
  root: {states: [a, b], table: [0.5, 0.5]}
  effect: {states: [yes, no], given: [cause, rival], table: [[0.95, 0.05], [0.8, 0.2], [0.7, 0.3], [0.01, 0.99]]}
  sign: {states: [yes, no], given: effect, table: [[0.9, 0.1], [0.2, 0.8]]}
  hint: {states: [yes, no], given: [rival, root], table: [[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.1, 0.9]]}
  apart: {states: [yes, no], given: root, table: [[0.9, 0.1], [0.2, 0.8]]}
"""


def test_a_network_is_explained_exactly(hmp):
    hmp.write("seen.csv", "variable,state\nsign,yes\nhint,yes\nroot,a\napart,no\n")
    command = ("infer", hmp.write("net.yaml", NETWORK), "--evidence", "seen.csv", "--set", "rival=0.2,0.9")
    hmp(*command)

    def chances(result):
        return [float(row["probability"]) for row in hmp.table(result, "marginals") if row["variable"] == "cause"]

    found = reasons(hmp, "net.h5", "--variable", "cause")
    assert {row["observation"]: row["through"] for row in found} == {
        "sign is yes": "sign > effect > cause",
        "hint is yes": "hint > rival > effect > cause",
        "root is a": "root > hint > rival > effect > cause",
        "rival has soft evidence": "rival > effect > cause",
    }
    for reason in found:
        if reason["line"]:
            rerun_without(hmp, reason, *command)
        else:
            hmp(*command[:-2], "-o", "without.h5")
        without = chances("without.h5")
        assert (float(reason["P(yes)"]), reason["exact"]) == (pytest.approx(without[0]), "true")
        nats = sum(p * math.log(p / q) for p, q in zip(chances("net.h5"), without, strict=True))
        assert float(reason["nats"]) == pytest.approx(nats)


def test_a_markov_network_goes_by_numbers(hmp):
    hmp.write("chain.uai", "MARKOV 3 2 2 2 3 2 0 1 2 1 2 0  4 3 1 1 3  4 3 1 1 3  1 5")
    hmp("infer", "chain.uai", "--set", "2=0")
    (reason,) = reasons(hmp, "chain.h5", "--variable", 0)
    assert (reason["through"], float(reason["P(0)"])) == ("2 > 1 > 0", pytest.approx(0.5))


@pytest.mark.parametrize("options", [(), ("--lag", 1), ("--ahead", 2)])
@pytest.mark.parametrize(
    ("model", "variable", "column", "values", "figure"),
    [
        ("umbrella", "rain", "step,umbrella", ["yes", "no", "yes", "yes", "no"], "P(yes)"),
        ("local-level", "level", "year,volume", [1100, 900, 1250, 1000, 800], "mean"),
    ],
)
def test_a_step_of_a_model_is_explained_exactly(hmp, options, model, variable, column, values, figure):
    def infer(result, left_out=None):
        rows = [
            f"{name},{11 + i},{'' if i == left_out else value}\n" for name in "pq" for i, value in enumerate(values)
        ]
        hmp.write("data.csv", f"sequence,{column}\n" + "".join(rows))
        hmp("infer", EXAMPLES / f"{model}.yaml", "--data", "data.csv", "--query", variable, *options, "-o", result)

    infer("all.h5")
    step = "17" if "--ahead" in options else "13"
    found = reasons(hmp, "all.h5", "--variable", variable, "--sequence", "q", "--step", step)
    assert len(found) == (4 if "--lag" in options else 5)
    for reason in found[:2]:
        infer("without.h5", int(reason["observation"].split()[3]) - 11)
        table, value = ("estimates", "mean") if figure == "mean" else ("marginals", "probability")
        truth = next(row for row in hmp.table("without.h5", table) if row["step"] == step)
        assert (float(reason[figure]), reason["exact"]) == (pytest.approx(float(truth[value])), "true")


NO_CAUSE = "The cause was not found"


def assert_has_no_cause(text):
    assert text.splitlines()[2].startswith(NO_CAUSE)
    assert "mainly because" not in text
    assert "No one observation" not in text


def infer_mean(hmp, values, result="mean.h5"):
    hmp.write("mean.yaml", "variables:\n  mu: {mean: 0, sd: 100}\neach_step:\n  y: {mean: mu, sd: 1}\n")
    hmp.write("mean.csv", "y\n" + "".join(f"{value}\n" for value in values))
    hmp("infer", "mean.yaml", "--data", "mean.csv", "-o", result)


@pytest.mark.parametrize(("count", "wild"), [(400, {397: 500}), (6000, {5011: 500, 5012: -500})])
def test_a_late_value_that_moves_a_parameter_is_found(hmp, count, wild):
    draws = random.Random(count)
    infer_mean(hmp, [wild.get(step, draws.gauss(0, 1)) for step in range(1, count + 1)])
    found = reasons(hmp, "mean.h5", "--variable", "mu", "--top", len(wild))
    assert {int(row["observation"].split()[3]) for row in found} == set(wild)
    assert "mainly because" in hmp("explain", "mean.h5", "--variable", "mu").stdout


def test_a_window_is_corrected_and_owns_up_to_what_it_lacks(hmp):
    values = [5 * (step < 200) + step % 3 for step in range(600)]
    infer_mean(hmp, values)
    options = ("--variable", "mu", "--top", 1, "--effort", 0.02)
    assert_has_no_cause(hmp("explain", "mean.h5", *options).stdout)
    (reason,) = reasons(hmp, "mean.h5", *options)
    values[int(reason["observation"].split()[3]) - 1] = "NA"
    infer_mean(hmp, values, "without.h5")
    truth = hmp.table("without.h5", "estimates")[0]
    assert float(reason["mean"]) == pytest.approx(float(truth["mean"]), rel=1e-9)
    assert float(reason["sd"]) ** 2 == pytest.approx(float(truth["variance"]), rel=1e-9)


@pytest.mark.parametrize(("links", "times"), [(300, 1), (60, 40)])
def test_a_long_chain_is_followed_to_its_fix(hmp, links, times):
    hmp.write("fix.csv", "agent,time,x,y\nr0,0,0,0\n")
    rows = [f"r{i},r{i + 1},{time},1,0\n" for i in range(links) for time in range(times)]
    hmp.write("links.csv", "agent,other,time,dx,dy\n" + "".join(rows))
    sensors = "[{sensor: position, file: fix.csv, sd: 3}, {sensor: offset, file: links.csv, sd: 1}]"
    hmp("track", hmp.write("chain.yaml", f"motion: {{model: random_walk, noise: 2}}\nobservations: {sensors}\n"))
    options = ("--agent", f"r{links}", "--time", 0)
    best, text = reasons(hmp, "chain.h5", *options)[0], hmp("explain", "chain.h5", *options).stdout
    assert best["observation"] == "r0 had a fix at 0"
    assert f"so on for {links - 5} more links" in text
    if times == 1:
        assert (best["nats"], best["exact"]) == ("inf", "true")
    else:
        assert "if not, they are worth inf" in text
    text = hmp("explain", "chain.h5", *options, "--effort", 0.0002).stdout
    assert_has_no_cause(text)
    assert "inf nats" not in text


def test_a_precise_fix_far_off_is_found(hmp):
    rows = [f"a,{t},{t % 7},{t % 5},{0.001 if t == 1900 else 10}\n" for t in range(2000)]
    hmp("track", hmp.write("still.csv", "agent,time,x,y,sd\n" + "".join(rows)), "--motion", "static")
    best = reasons(hmp, "still.h5", "--agent", "a", "--effort", 0.1)[0]
    assert (best["line"], best["exact"]) == ("1902", "true")
    assert_has_no_cause(hmp("explain", "still.h5", "--agent", "a", "--effort", 0.002).stdout)


def test_what_cannot_be_explained_is_refused(hmp):
    write_walk(hmp, 30)
    hmp("track", "walk.csv")
    hmp("track", "walk.csv", "--anonymous", "-o", "blips.h5")
    hmp("infer", hmp.write("net.yaml", NETWORK))
    hmp("infer", EXAMPLES / "umbrella.yaml")
    shutil.copy(hmp.folder / "walk.h5", hmp.folder / "old.h5")
    with h5py.File(hmp.folder / "old.h5", "a") as file:
        del file["fitted_steps"]
    for words, message in [
        ("walk.h5", "one of --agent, --query and --variable"),
        ("walk.h5 --agent nobody", 'no agent "nobody"'),
        ("walk.h5 --agent a0 --time noon", "--time must be a time"),
        ("walk.h5 --query q", 'no query "q"; it has none'),
        ("walk.h5 --variable x", "ask about an --agent"),
        ("old.h5 --agent a0", "run the job again"),
        ("blips.h5 --agent 1", "detections cannot be explained"),
        ("net.h5 --variable cause", "nothing was observed"),
        ("umbrella.h5 --variable rian", "rain"),
        ("umbrella.h5 --variable rain --step 3", "from 1 to 2"),
    ]:
        assert message in hmp.refusal("explain", *words.split())


@pytest.mark.parametrize(
    ("column", "value"),
    [("network_scopes/variable", 2), ("network_weights/weight", -1), ("network_variables/states", 2**40)],
)
def test_a_damaged_network_is_refused(hmp, column, value):
    hmp("infer", hmp.write("net.yaml", NETWORK), "--set", "sign=yes")
    with h5py.File(hmp.folder / "net.h5", "a") as file:
        file[column][0] = value
    assert "damaged" in hmp.refusal("explain", "net.h5", "--variable", "cause")


def test_pinned_fixes_are_ranked(hmp):
    write_walk(hmp, 60, spacing=2)
    command = ("track", "walk.csv", "--noise", 1, "--sd", 0, "--step", 1)
    hmp(*command)
    assert [row["nats"] for row in reasons(hmp, "walk.h5", "--agent", "a0", "--time", 60)] == ["inf"]
    found = reasons(hmp, "walk.h5", "--agent", "a0", "--time", 61, "--top", 2)
    assert {row["observation"] for row in found} == {"a0 had a fix at 60", "a0 had a fix at 62"}
    with_all = belief(hmp, "walk.h5", "a0", 61)
    for reason, without in beliefs_without(hmp, found, "a0", 61, *command):
        assert_matches(reason, with_all, without, {"rel": 1e-6}, 1e-6)


def test_no_story_leads_through_a_beacon(hmp):
    hmp.write("agents.csv", "agent,x,y,sd,motion\nmast,0,0,0,static\n")
    hmp.write("seen.csv", "agent,other,time,dx,dy\n" + "".join(f"mast,boat,{t},{t % 2},5\n" for t in range(3)))
    sensor = "observations: {sensor: offset, file: seen.csv, sd: 0.5}\n"
    hmp("track", hmp.write("job.yaml", "motion: {model: random_walk, noise: 1}\nagents: agents.csv\n" + sensor))
    found = [row for row in reasons(hmp, "job.h5", "--agent", "boat") if "offset" in row["observation"]]
    assert [row["through"] for row in found] == ["mast > boat"] * 3
