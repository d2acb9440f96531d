"""hmp infer: its files, evidence and options, and the published answers of real networks."""

import csv
import gzip
import itertools
import math

import pytest

# The test is 90% sure of the disease, and wrongly so 20% of the time. `level` copies it.
CLINIC = """network clinic {}
variable disease { type discrete [ 2 ] { yes, no }; }
variable test { type discrete [ 2 ] { true, false }; }
variable level { type discrete [ 2 ] { >=7.5, "0,7.5" }; }
probability ( disease ) { table 0.1, 0.9; }
probability ( test | disease ) { (yes) 0.9, 0.1; (no) 0.2, 0.8; }
probability ( level | test ) { (true) 1, 0; (false) 0, 1; }
"""
FOUR_COINS = "MARKOV 4 2 2 2 2 0"


def marginals(hmp, *arguments, **options):
    hmp("infer", *arguments, "-o", "out.h5", **options)
    return {(row["variable"], row["state"]): float(row["probability"]) for row in hmp.table("out.h5", "marginals")}


@pytest.fixture
def clinic(hmp):
    return hmp.write("clinic.bif", CLINIC).name


@pytest.fixture
def coins(hmp):
    return hmp.write("coins.uai", FOUR_COINS).name


@pytest.mark.parametrize(
    "evidence",
    [
        "variable,state\ntest,true\n",
        "\ufeffVisit 3\r\n\r\nState;Variable;Remark\r\nTRUE;test;seen twice\r\n;;\r\n",
        ',variable,state\n0,level,">=7.5"',
        "variable,state,likelihood\ntest,true,\n",
        "variable,state,likelihood\ntest,false,0\ntest,true,1\n",
        "1 1 0",
    ],
)
def test_hard_evidence_however_it_is_saved(hmp, clinic, evidence):
    assert marginals(hmp, clinic, "--evidence", hmp.write("seen", evidence))["disease", "yes"] == pytest.approx(1 / 3)
    assert float(hmp.facts("out.h5")["log_evidence"]) == pytest.approx(math.log(0.27))


@pytest.mark.parametrize(
    ("setting", "chance"),
    [("level=>=7.5", 1 / 3), ("level=0,7.5", 1 / 73), (" test = false", 1 / 73), ("test=2, 0.5", 0.185 / 0.905)],
)
def test_settings(hmp, clinic, setting, chance):
    assert marginals(hmp, clinic, "--set", setting)["disease", "yes"] == pytest.approx(chance)


@pytest.mark.parametrize("ranks", [1, 2])
def test_soft_findings_multiply(hmp, clinic, ranks):
    soft = hmp.write("soft.csv", "variable;state;likelihood\ntest;true;0,5\ntest;false;0,25\n")
    found = marginals(hmp, clinic, "--evidence", soft, "--set", "test=4,2", ranks=ranks)
    assert found["disease", "yes"] == pytest.approx(0.185 / 0.905)
    assert float(hmp.facts("out.h5")["log_evidence"]) == pytest.approx(math.log(0.905))


def test_compressed_and_piped_files(hmp):
    model = hmp.write("model.gz", gzip.compress(CLINIC.encode()))
    found = marginals(hmp, model, "--evidence", "/dev/stdin", input="variable,state\ntest,true\n")
    assert found["disease", "yes"] == pytest.approx(1 / 3)
    assert marginals(hmp, "/dev/stdin", input=CLINIC)["test", "true"] == pytest.approx(0.27)


@pytest.mark.parametrize("evidence", ["2 0 1 3 1", "2\n0 1\n3 1\n", "1\n2 0 1 3 1\n", "variable,state\n0,1.0\n3,1\n"])
def test_both_uai_layouts(hmp, coins, evidence):
    found = marginals(hmp, coins, "--evidence", hmp.write("e.evid", evidence))
    assert [found[variable, "1"] for variable in "0123"] == [1, 0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        ("2\n1 0 1\n1 3 0\n", "line 1: the file holds 2 cases"),
        ("2\n0\n1 3 1\n", "could be 2 cases or as many observations"),
        ("3 0 1 3 1", "the count 3 does not fit the 4 numbers after it"),
        ("1\n4 0", "line 2: coins.uai has no variable 4"),
        ("1\n3 2", "line 2: variable 3 has 2 states, numbered from 0, so it has no state 2"),
        ("1 3 -1", "expected a whole number, but found '-1'"),
        ("", "is empty"),
    ],
)
def test_bad_uai_evidence(hmp, coins, evidence, cause):
    assert cause in hmp.refusal("infer", coins, "--evidence", hmp.write("e.evid", evidence))


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        ("variable,state\ndesease,yes\n", "line 2: clinic.bif has no variable 'desease'; did you mean 'disease'?"),
        ("variable,state\n\ntest,flase\n", "line 3: test has no state 'flase'; did you mean 'false'?"),
        ("test,true\n", "line 1: evidence needs the header variable,state"),
        ("variable,state,liklihood\ntest,true,0.3\n", "name this column likelihood"),
        ("variable,state,probability\ntest,true,0.3\n", "name this column likelihood"),
        ("variable,state,likelihood\ntest,true,0.3\n", "needs a likelihood for every state, and false has none"),
        ("variable,state,likelihood\ntest,true,1\ntest,true,2\n", "line 3: the state true of test already has"),
        ("variable,state,likelihood\ntest,true,-1\n", "is negative"),
    ],
)
def test_bad_evidence_table(hmp, clinic, evidence, cause):
    assert cause in hmp.refusal("infer", clinic, "--evidence", hmp.write("e.csv", evidence))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "test"], "expected VARIABLE=STATE"),
        (["--set", "test=maybe"], "the choices are true, false"),
        (["--set", "test=true,disease=no"], "each variable needs a --set of its own"),
        (["--set", "test=1,2,3"], "test has 2 states"),
        (["--query", "test,levl"], "did you mean 'level'?"),
        (["--task", "best"], "marginals or map"),
        (["--damping", "1"], "--damping"),
        (["--method", "gibs"], "weighting or gibbs, not 'gibs'"),
    ],
)
def test_bad_options(hmp, clinic, options, cause):
    assert cause in hmp.refusal("infer", clinic, *options)


def test_a_fault_is_told_once_on_many_ranks(hmp, clinic):
    broken = hmp.write("broken.bif", CLINIC.replace("0.2, 0.8", "0.2, 0.7"))
    assert "line 6: the row (no) of test sums to 0.9" in hmp.refusal("infer", broken, ranks=3)
    assert "cannot read absent.csv" in hmp.refusal("infer", clinic, "--evidence", "absent.csv", ranks=3)
    assert "not a pipe" in hmp.refusal("infer", "/dev/stdin", ranks=2)
    assert not list(hmp.folder.glob("*.h5"))


def test_contradictory_findings_are_impossible(hmp, clinic):
    assert "impossible" in hmp("infer", clinic, "--set", "test=true", "--set", "test=false", status=4).stderr


def test_the_result_does_not_replace_the_evidence(hmp, clinic):
    evidence = hmp.write("seen", "variable,state\n")
    assert "would replace the input" in hmp.refusal("infer", clinic, "--evidence", evidence, "-o", evidence)


def test_queries_and_the_best_assignment(hmp, clinic):
    found = marginals(hmp, clinic, "--query", "level, disease", "--query", "level")
    assert {variable for variable, _ in found} == {"disease", "level"}
    hmp("infer", clinic, "--task", "map", "--set", "test=true")
    assert [row["state"] for row in hmp.table("clinic.h5", "assignment")] == ["no", "true", ">=7.5"]


def test_evidence_beside_the_model_is_mentioned_but_not_used(hmp, coins):
    hmp.write("coins.uai.evid", "1 0 1")
    assert "--evidence coins.uai.evid" in hmp("infer", coins).stderr
    assert hmp.table("coins.h5", "marginals")[0]["probability"] == "0.5"


def test_bayes_tables_with_evidence_folded_in_keep_their_weight(hmp):
    model = hmp.write("folded.uai", "BAYES 2 2 1 2 1 0 2 0 1\n2 0.1 0.9\n2 0.9 0.2")
    assert "line 3: this row is not a distribution" in hmp("infer", model, "--query", "0").stderr
    assert float(hmp.facts("folded.h5")["log_evidence"]) == pytest.approx(math.log(0.27))


@pytest.mark.parametrize(
    "names",
    [
        ["agrum-alarm.bif", "agrum-alarm.net"],
        ["agrum-dog.bifxml", "javabayes-dog-problem.bif", "javabayes-dog-problem-v03.xml"],
    ],
)
def test_dialects_agree(hmp, data, names):
    answers = [marginals(hmp, data / "dialects" / name) for name in names]
    answers = [{(name.replace("-", "_"), state): p for (name, state), p in answer.items()} for answer in answers]
    for one, other in itertools.pairwise(answers):
        assert one == pytest.approx(other, abs=1e-7)  # one file has the digits of single precision: 0.95000005


def test_other_dialects(hmp, data):
    assert "line 504: N5 is given as a function" in hmp.refusal("infer", data / "dialects/agrum-carpo.bif")
    for name, variables in [("agrum-test2.net", 19), ("javabayes-alarm.bif", 37)]:
        assert sum(marginals(hmp, data / "dialects" / name).values()) == pytest.approx(variables)


@pytest.mark.parametrize("name", ["alarm", "barley", "child", "diabetes", "hailfinder", "pathfinder", "win95pts"])
def test_bnlearn_networks(hmp, data, name):
    case = data.parent / "cases" / f"bn-{name}"
    found = marginals(hmp, data / "bnlearn" / f"{name}.bif.gz", "--evidence", case / "evidence.csv")
    cells = [cell for cell in csv.DictReader((case / "expected.csv").open()) if cell["table"] == "marginals"]
    assert cells
    for cell in cells:
        key = tuple(condition.split("=", 1)[1] for condition in cell["where"].split(";"))
        assert found[key] == pytest.approx(float(cell["value"]), abs=float(cell["tolerance"]))


@pytest.mark.parametrize(
    ("name", "folder"),
    [("Promedus_24", "."), ("Promedus_24", "evid-2010-layout"), ("Pedigree_11", "."), ("CSP_12", ".")],
)
def test_uai_competition_answers(hmp, data, name, folder):
    model = data / "uai" / f"{name}.uai"
    found = marginals(hmp, model, "--evidence", data / "uai" / folder / f"{name}.uai.evid")
    numbers = iter(model.with_suffix(".uai.MAR").read_text().split()[1:])
    published = [float(next(numbers)) for _ in range(int(next(numbers))) for _ in range(int(next(numbers)))]
    assert list(found.values()) == pytest.approx(published, abs=2e-6)
    log10_z = float(model.with_suffix(".uai.PR").read_text().split()[1])
    assert float(hmp.facts("out.h5")["log_evidence"]) / math.log(10) == pytest.approx(log10_z, rel=1e-5)
