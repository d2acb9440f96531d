"""The options of hmp track, and how it names, guards and records its result."""

import gzip
import os
import signal
import subprocess
import time

import pytest

FIXES = "agent,time,x,y\na,0,0,0\na,10,6,0\nb,0,5,5\n"
MODEL = ("--motion", "random_walk", "--noise", 1, "--sd", 1)


@pytest.fixture(autouse=True)
def fixes(hmp):
    return hmp.write("fixes.csv", FIXES)


def track_of_a(hmp, column="x"):
    return {float(row["time"]): float(row[column]) for row in hmp.table("fixes.h5", "tracks") if row["agent"] == "a"}


def test_the_options_state_the_model(hmp):
    hmp("track", "fixes.csv", *MODEL)
    assert track_of_a(hmp) == pytest.approx({0: 0.5, 10: 5.5})  # the gap of 6 is shared as 1 : 10 : 1
    hmp("track", "fixes.csv", *MODEL, "--mode", "filter")
    assert track_of_a(hmp) == pytest.approx({0: 0, 10: 5.5})


@pytest.mark.parametrize("step", ["5", "5s", "5000ms", "0.5e1"])
def test_step_adds_states(hmp, step):
    hmp("track", "fixes.csv", *MODEL, "--step", step)
    assert track_of_a(hmp) == pytest.approx({0: 0.5, 5: 3, 10: 5.5})


def test_ahead_predicts(hmp):
    hmp("track", "fixes.csv", *MODEL, "--ahead", "2min")
    variances = track_of_a(hmp, "var_x")
    assert variances[130] == pytest.approx(variances[10] + 120)


def test_columns_are_for_the_archives_and_not_for_at_files(hmp):
    hmp.write("fixes.csv", "p,q,r,s\n0,0,a,0\n10,0,a,6\n")
    hmp.write("one.csv", "agent,time\na,5\n")
    hmp.write("two.csv", "agent,time\na,20\n")
    columns = ("--columns", "agent=r,time=p", "--columns", "x=4,y=2")
    hmp("track", "fixes.csv", *MODEL, *columns, "--at", "one.csv", "--at", "two.csv")
    assert track_of_a(hmp) == pytest.approx({0: 0.5, 5: 3, 10: 5.5, 20: 5.5})


@pytest.mark.parametrize(("order", "date"), [("dmy", "2020-04-03"), ("MDY", "2020-03-04")])
def test_dates_settles_the_order(hmp, order, date):
    hmp.write("fixes.csv", "agent,time,x,y\na,03/04/2020 10:00,0,0\n")
    hmp("track", "fixes.csv", *MODEL, "--dates", order)
    assert hmp.table("fixes.h5", "tracks")[0]["time"].startswith(date)


def test_several_archives_are_one_set_of_tracks(hmp):
    hmp.write("fixes.csv", "agent,time,x,y\na,0,0,0\n")
    hmp.write("more.csv", "agent,time,x,y\na,10,6,0\n")
    hmp("track", "fixes.csv", *MODEL, "more.csv")
    assert track_of_a(hmp) == pytest.approx({0: 0.5, 10: 5.5})


@pytest.mark.parametrize(
    ("name", "result"),
    [("in/day.1.csv", "day.1.h5"), ("in/log.CSV.gz", "log.h5"), ("in/log", "log.h5"), ("2020.01.05", "2020.01.05.h5")],
)
def test_the_result_is_named_after_the_first_input(hmp, name, result):
    hmp.write(name, gzip.compress(FIXES.encode()) if name.endswith(".gz") else FIXES)
    assert hmp("track", name, *MODEL).stderr.endswith(f" {result}\n")
    assert hmp.facts(result)["status"] == "done"


def test_the_run_is_recorded_and_noted_once(hmp):
    done = hmp("track", "fixes.csv", "-o", "it's here.h5", "--parts", 2, *MODEL, ranks=3)
    assert (done.stdout, done.stderr.count("it's here.h5")) == ("", 1)
    facts = hmp.facts("it's here.h5")
    assert facts["command"].startswith(r"hmp track fixes.csv -o 'it'\''s here.h5' --parts 2 ")
    assert f"hmp {facts['version']}\n" == hmp("--version").stdout
    assert (facts["ranks"], facts["parts"]) == ("3", "2")
    assert all(float(facts[key]) > 0 for key in ("peak_memory", "seconds_read", "seconds_solve", "seconds_write"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--motion", "walk"], "constant_velocity, random_walk or static, not 'walk'"),
        (["--noise", "0"], "--noise must be a number above 0"),
        (["--sd", "-1"], "--sd must be"),
        (["--step", "0"], "--step must be"),
        (["--step", "5m"], "10min"),
        (["--ahead", "1e30"], "--ahead must be"),
        (["--ahead", "-1"], "--ahead must be"),
        (["--mode", "both"], "smooth or filter"),
        (["--dates", "ydm"], "dmy, mdy or ymd"),
        (["--decimal", ","], "point or comma"),
        (["--memory", "4X"], "such as 500M"),
        (["--memory", "0.5 KiB"], "(--memory)"),
        (["--parts", "0"], "--parts must be"),
        (["./fixes.csv"], "given twice"),
        (["job.yaml"], "a job file must be the only input"),
        (["absent.csv"], "absent.csv"),
        (["-o", "absent/out.h5"], "absent/out.h5"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(hmp, arguments, message):
    assert message in hmp.refusal("track", "fixes.csv", *arguments)
    assert os.listdir(hmp.folder) == ["fixes.csv"]


def test_an_input_is_needed(hmp):
    assert "track needs ARCHIVE" in hmp.refusal("track")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_replaced(hmp, fixes, link):
    link(fixes, hmp.folder / "out.h5")
    hmp.write("job.yaml", "observations: {sensor: position, file: fixes.csv}")
    assert "would replace the input fixes.csv" in hmp.refusal("track", "fixes.csv", "-o", "out.h5")
    assert "would replace the input fixes.csv" in hmp.refusal("track", "job.yaml", "-o", "out.h5", ranks=2)
    assert "would replace the input job.yaml" in hmp.refusal("track", "job.yaml", "-o", "./job.yaml")
    assert fixes.read_text() == FIXES


@pytest.mark.parametrize("data", ["other.csv", "poses.g2o"])
def test_other_data_is_not_replaced_but_a_result_is(hmp, data):
    other = hmp.write(data, FIXES)
    assert "looks like your data" in hmp.refusal("track", "-o", data, "fixes.csv")
    assert other.read_text() == FIXES
    hmp.write("broken.h5", "not a result")
    for name in ("broken.h5", "result.dat", "result.dat"):
        hmp("track", "fixes.csv", *MODEL, "-o", name)


def test_a_file_that_only_has_the_default_name_is_not_replaced(hmp):
    hmp("simulate", "grid", "--side", 2, "-o", "fixes.h5")
    assert "looks like your data" in hmp.refusal("track", "fixes.csv", *MODEL)
    hmp("track", "fixes.csv", *MODEL, "-o", "fixes.h5")


def test_an_export_does_not_replace_the_archive(hmp, fixes):
    hmp("track", "fixes.csv", *MODEL)
    assert "was made from" in hmp.refusal("export", "fixes.h5", "tracks", "-o", "./fixes.csv")
    assert "was made from" in hmp.refusal("export", hmp.folder / "fixes.h5", "tracks", "-o", fixes, cwd="/")
    assert fixes.read_text() == FIXES


def test_files_with_no_agent_column_are_not_merged_unasked(hmp):
    ann, bob, first, second = (hmp.write(name, "time,x,y\n0,1,1\n") for name in ["a/w.csv", "b/w.csv", "w.1", "w.2"])
    assert "--columns agent=none" in hmp.refusal("track", ann, bob, *MODEL)
    hmp("track", ann, bob, first, second, *MODEL, "--columns", "agent=none")
    assert [row["agent"] for row in hmp.table("w.h5", "agents")] == ["w", "w.1", "w.2"]


def test_a_failed_run_leaves_the_earlier_result(hmp):
    hmp("track", "fixes.csv", *MODEL)
    earlier = (hmp.folder / "fixes.h5").read_bytes()
    hmp.write("fixes.csv", FIXES + "a,20,east,0\n")
    assert "east" in hmp.refusal("track", "fixes.csv", *MODEL, ranks=2)
    assert (hmp.folder / "fixes.h5").read_bytes() == earlier
    assert sorted(os.listdir(hmp.folder)) == ["fixes.csv", "fixes.h5"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_result_that_is_partly_unsolved_is_kept(hmp, ranks):
    hmp.write("offsets.csv", "agent,other,time,dx,dy\nlost,astray,0,1,1\n")
    sensors = "[{sensor: position, file: fixes.csv}, {sensor: offset, file: offsets.csv, sd: 1}]"
    hmp.write("fixes.yaml", f"observations: {sensors}")
    done = hmp("track", "fixes.yaml", *MODEL, ranks=ranks, status=3)
    facts = hmp.facts("fixes.h5")
    assert (facts["status"], done.stderr.count(facts["problem"])) == ("incomplete", 1)
    assert track_of_a(hmp) == pytest.approx({0: 0.5, 10: 5.5})


def test_a_signal_removes_the_unfinished_result(hmp):
    command = hmp.command("track", "/dev/stdin", *MODEL)
    with subprocess.Popen(command, cwd=hmp.folder, stdin=subprocess.PIPE) as process:
        while len(os.listdir(hmp.folder)) == 1 and process.poll() is None:
            time.sleep(0.005)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert os.listdir(hmp.folder) == ["fixes.csv"]
