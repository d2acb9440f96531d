"""The samplers of hmp infer: their errors are honest, the ranks change no bit, and they say when they have failed."""

import itertools
import math
import random
import statistics

import pytest

METHODS = ["forward", "rejection", "weighting", "gibbs"]


def uai(kind, states, factors):
    """The text of a model, whose factors are (scope, table) pairs."""
    lists = [states, factors, *(scope for scope, _ in factors), *(table for _, table in factors)]
    lines = [[len(items)] if items is factors else [len(items), *items] for items in lists]
    return "\n".join([kind, *(" ".join(map(str, line)) for line in lines)])


def islands(count):
    """Separate networks of four variables, children numbered first, so that one run makes many independent trials."""
    generator = random.Random(1)
    states, factors = [2, 3, 2, 3] * count, []
    for first in range(0, 4 * count, 4):
        for family in ([1, 2, 0], [3, 1], [3, 2], [3]):
            scope = [first + variable for variable in family]
            rows = [
                [generator.random() ** 2 + 0.03 for _ in range(states[scope[-1]])]
                for _ in range(math.prod(states[parent] for parent in scope[:-1]))
            ]
            factors.append((scope, [weight / sum(row) for row in rows for weight in row]))
    return uai("BAYES", states, factors)


def evidence_for(method):
    return [] if method == "forward" else ["--set", "0=1", "--set", "4=0", "--set", "9=3,0.5,1"]


def solve(hmp, *arguments, **options):
    hmp("infer", *arguments, "-o", "out.h5", **options)
    return hmp.table("out.h5", "marginals")


def scores(exact, sampled):
    """How far each estimate that has an error is from the truth, in errors. The others must be exact."""
    found = []
    for truth, row in zip(exact, sampled, strict=True):
        gap, error = float(row["probability"]) - float(truth["probability"]), float(row["standard_error"])
        assert error > 0 or gap == 0
        found += [gap / error] if error > 0 else []
    return found


@pytest.mark.parametrize("method", METHODS)
def test_errors_cover_the_truth_at_the_stated_rate(hmp, method):
    question = [hmp.write("model.uai", islands(100)), *evidence_for(method)]
    found = scores(solve(hmp, *question), solve(hmp, *question, "--method", method, "--samples", 20000))
    assert 0.91 < statistics.mean(abs(score) < 1.96 for score in found) < 0.985
    assert 0.85 < statistics.pstdev(found, 0) < 1.15
    facts = hmp.facts("out.h5")
    assert facts["exact"] == "false"
    assert 100 < float(facts["effective_samples"]) <= int(facts["samples"])


@pytest.mark.parametrize("method", ["rejection", "weighting"])
def test_log_evidence_and_its_error(hmp, method):
    question = [hmp.write("model.uai", islands(3)), *evidence_for(method), "--query", 3]
    solve(hmp, *question)
    truth, found = float(hmp.facts("out.h5")["log_evidence"]), []
    for seed in range(12):
        hmp("infer", *question, "--method", method, "--samples", 9999, "--seed", seed)
        facts = hmp.facts("model.h5")
        found.append((float(facts["log_evidence"]) - truth) / float(facts["log_evidence_error"]))
    assert len(set(found)) > 6
    assert 0.5 < statistics.pstdev(found, 0) < 1.6


def test_gibbs_errors_allow_for_autocorrelation(hmp):
    pairs = [
        ([a, b], [2, 1, 1, 2])
        for first in range(0, 200, 5)
        for a, b in itertools.combinations(range(first, first + 5), 2)
    ]
    model = hmp.write("magnets.uai", uai("MARKOV", [2] * 200, pairs))
    found = scores(solve(hmp, model), solve(hmp, model, "--method", "gibbs", "--samples", 30000))
    assert float(hmp.facts("out.h5")["effective_samples"]) < 30000 / 4
    assert 0.7 < statistics.pstdev(found, 0) < 1.35


@pytest.mark.parametrize("method", METHODS)
def test_ranks_change_no_bit(hmp, method):
    question = [hmp.write("model.uai", islands(3)), *evidence_for(method), "--method", method, "--samples", 30001]
    assert solve(hmp, *question) == solve(hmp, *question, ranks=3)


def test_weights_far_below_the_range_of_doubles(hmp):
    children = [([0, child], [1e-5, 1 - 1e-5, 1.01e-5, 1 - 1.01e-5]) for child in range(1, 101)]
    model = hmp.write("model.uai", uai("BAYES", [2] * 101, [([0], [0.5, 0.5]), *children]))
    seen = hmp.write("seen.evid", "100 " + " ".join(f"{child} 0" for child in range(1, 101)))
    rows = solve(hmp, model, "--evidence", seen, "--method", "weighting")
    assert float(rows[0]["probability"]) == pytest.approx(1 / (1 + 1.01**100), abs=0.005)
    expected = 100 * math.log(1e-5) + math.log((1 + 1.01**100) / 2)
    assert float(hmp.facts("out.h5")["log_evidence"]) == pytest.approx(expected, abs=0.01)


def test_gibbs_crosses_a_deterministic_table(hmp):
    either = ([0, 1, 2], [1, 0, 0, 1, 0, 1, 0, 1])
    model = hmp.write("or.uai", uai("BAYES", [2, 2, 2], [([0], [0.9, 0.1]), ([1], [0.8, 0.2]), either]))
    assert max(map(abs, scores(solve(hmp, model), solve(hmp, model, "--method", "gibbs")))) < 4


@pytest.mark.parametrize(("tie", "cause"), [([1, 0, 0, 1], "are stuck"), ([1e9, 1, 1, 1e9], "chains disagree")])
def test_gibbs_says_when_it_cannot_mix(hmp, tie, cause):
    ring = [([variable, (variable + 1) % 40], tie) for variable in range(40)]
    ladder = [([variable, (variable + 2) % 40], tie) for variable in range(40)]
    model = hmp.write("ring.uai", uai("MARKOV", [2] * 40, [([0], [1, 9]), *ring, *ladder]))
    assert cause in hmp("infer", model, "--method", "gibbs", "--samples", 5000, status=3).stderr
    assert hmp.facts("ring.h5")["status"] == "incomplete"


def colouring(countries, colours):
    differ = [int(a != b) for a in range(colours) for b in range(colours)]
    return uai(
        "MARKOV", [colours] * countries, [(pair, differ) for pair in itertools.combinations(range(countries), 2)]
    )


def test_gibbs_searches_for_a_possible_start(hmp):
    rows = solve(hmp, hmp.write("tight.uai", colouring(6, 6)), "--method", "gibbs", "--samples", 20000)
    assert [float(row["probability"]) for row in rows] == pytest.approx([1 / 6] * 36, abs=0.03)
    done = hmp("infer", hmp.write("none.uai", colouring(6, 5)), "--method", "gibbs", status=4, ranks=2)
    assert "impossible" in done.stderr


@pytest.mark.parametrize(("chance", "cause"), [(1e-12, "none of the 100000 samples"), (1e-4, "worth only")])
def test_unlikely_evidence_is_reported(hmp, chance, cause):
    model = hmp.write("rare.uai", uai("BAYES", [2, 2], [([0], [0.5, 0.5]), ([1], [chance, 1 - chance])]))
    assert cause in hmp("infer", model, "--set", "1=0", "--method", "rejection", status=3).stderr
    assert all(0 <= float(row["probability"]) <= 1 for row in hmp.table("rare.h5", "marginals"))


@pytest.mark.parametrize("method", METHODS[1:])
def test_impossible_and_complete_evidence(hmp, method):
    model = hmp.write("copy.uai", uai("BAYES", [2, 2], [([0], [0.5, 0.5]), ([0, 1], [1, 0, 0, 1])]))
    hmp("infer", model, "--set", "0=0", "--set", "1=1", "--method", method, status=4)
    assert [float(row["probability"]) for row in solve(hmp, model, "--set", "1=1", "--method", method)] == [0, 1, 0, 1]


def test_refusals(hmp):
    directed, undirected = hmp.write("bayes.uai", islands(1)), hmp.write("markov.uai", colouring(2, 3))
    assert "would ignore this evidence" in hmp.refusal("infer", directed, "--method", "forward", "--set", "0=1")
    assert "use --method gibbs" in hmp.refusal("infer", undirected, "--method", "weighting")
    assert "most probable assignment" in hmp.refusal("infer", directed, "--method", "gibbs", "--task", "map")
    assert "the limit is" in hmp.refusal("infer", directed, "--method", "gibbs", "--memory", "1K")
