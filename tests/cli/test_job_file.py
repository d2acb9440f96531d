"""Job files: what their keys mean, and what is said of bad ones."""

import pytest

MOTION = "motion: {model: random_walk, noise: 1}\n"
FIXES = "observations:\n- {sensor: position, file: fixes.csv, sd: 1}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.fixture(autouse=True)
def fixes(hmp):
    hmp.write("site/fixes.csv", "agent,time,x,y\na,0,0,0\na,10,6,0\n")


def track(hmp, job, *options):
    hmp.write("site/job.yaml", job)
    hmp("track", "site/job.yaml", *options)
    return {float(row["time"]): float(row["x"]) for row in hmp.table("job.h5", "tracks")}


@pytest.mark.parametrize(
    "job",
    [
        MOTION + FIXES,
        "\ufeff---\r\n" + (FIXES + MOTION).replace("\n", " # note\r\n"),
        (MOTION + FIXES).encode("utf-16"),
        "motion:\n  model: random_walk\n  noise: &one 1\n" + FIXES.replace("sd: 1", "sd: *one"),
        MOTION + 'observations: {"sensor": "position", "file": ["fixes.csv"], "sd": 1e0}',
    ],
)
def test_spellings_of_one_job(hmp, job):
    assert track(hmp, job) == pytest.approx({0: 0.5, 10: 5.5})


def test_options_override_the_file(hmp):
    hmp.write("site/fixes.csv", "agent,time,x,y,sd\na,0,0,0,7\na,10,6,0,8\n")
    job = "motion: {model: constant_velocity, noise: 9}\nstep: 1\nmode: filter\n" + FIXES
    options = ("--motion", "random_walk", "--noise", 1, "--sd", 1, "--step", 5, "--mode", "smooth")
    assert track(hmp, job, *options) == pytest.approx({0: 0.5, 5: 3, 10: 5.5})


def test_states_are_asked_for_by_step_span_and_at(hmp):
    hmp.write("site/at.csv", "agent,time\na,1\n")
    hmp.write("more.csv", "agent,time\na,2\n")
    job = MOTION + FIXES + "step: 4\nspan: [3, 1970-01-01T00:00:13Z]\nat: at.csv\n"
    assert sorted(track(hmp, job, "--at", "more.csv")) == [0, 1, 2, 4, 8, 10, 12]


def test_one_file_serves_two_sensors_by_their_columns(hmp):
    hmp.write("site/fixes.csv", "agent;time;p;q;r\na;0;0;0;1,5\n")
    job = MOTION + (
        "observations:\n"
        "- {sensor: position, file: fixes.csv, sd: 1, columns: {x: p, y: q}}\n"
        "- {sensor: position, file: fixes.csv, sd: 1, columns: 'x=r,y=q', decimal: comma}\n"
    )
    assert track(hmp, job) == pytest.approx({0: 0.75})


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("# nothing\n", "job.yaml: the file is empty"),
        ("- 1\n", "job.yaml, line 1, column 1: the file must be a mapping"),
        (MOTION, "nothing to track"),
        (
            MOTION + "observation: []\n",
            "job.yaml, line 2, column 1: unknown key 'observation'; did you mean 'observations'?",
        ),
        (FIXES + "colour: red\n", "job.yaml, line 3, column 1: unknown key 'colour'; the choices are motion, "),
        (FIXES + "motion: {nosie: 1}\n", "job.yaml, line 3, column 10: unknown key 'nosie'; did you mean 'noise'?"),
        (FIXES + "motion: {noise:1}\n", "job.yaml, line 3, column 10: "),
        (
            FIXES.replace("position", "postion"),
            "job.yaml, line 2, column 4: unknown sensor 'postion'; did you mean 'position'?",
        ),
        (FIXES.replace("sensor: position, ", ""), "job.yaml, line 2, column 3: the key 'sensor' is missing"),
        (FIXES.replace("fixes.csv", "[]"), "file lists no files"),
        (FIXES.replace("fixes.csv", "absent.csv"), "site/absent.csv"),
        (FIXES.replace("fixes.csv", "[fixes.csv, ./fixes.csv]"), "given twice"),
        (FIXES.replace("fixes.csv", r'"fixes.csv\0"'), "NUL"),
        (FIXES.replace("sd: 1", "sd: .nan"), "sd must be a number, 0 or more, not '.nan'"),
        (FIXES + "agents: {file: fixes.csv, sd: 1}\n", "unknown key 'sd'"),
        (FIXES + "motion: ballistic\n", "job.yaml, line 3, column 1: motion must be adaptive, constant_velocity"),
        (FIXES + "step:\n", "job.yaml, line 3, column 1: step must be seconds above 0"),
        (FIXES + "step: [1]\n", "not a list"),
        (FIXES + "span: [1]\n", "a list of two times"),
        (FIXES + "span: [2, 1]\n", "ends before it starts"),
        (FIXES + "step: 1\nstep: 2\n", "job.yaml, line 4, column 1: the key 'step' is given twice"),
        (FIXES + "---\nstep: 1\n", "job.yaml, line 3, column 1: a second document"),
        (FIXES + "span: [1, 2\n", "from line 3"),
        (FIXES + "motion:\n\tnoise: 1\n", "spaces, not tabs"),
        (FIXES.encode() + b"# caf\xe9 noir\n", "job.yaml, line 3, column "),
        (FIXES + "span: &loop [*loop]\n", "*loop has no anchor"),
        pytest.param(BOMB, "the aliases stand for more than", id="aliases"),
        pytest.param("span: " + "[" * 100_000, "nested more than", id="nesting"),
    ],
)
def test_a_bad_job_is_refused_with_its_place(hmp, job, message):
    hmp.write("site/job.yaml", job)
    assert message in hmp.refusal("track", "site/job.yaml")
    assert [path.name for path in hmp.folder.iterdir()] == ["site"]


def test_a_bad_job_is_reported_once(hmp):
    hmp.write("job.yml", "stpe: 1\n")
    assert "did you mean 'step'?" in hmp.refusal("track", "job.yml", ranks=3)
