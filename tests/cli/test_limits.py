"""Input past the limits of docs/limits.md is refused, with its cause, within a capped address space."""

import gzip
import os
import resource

import pytest

SANITISED = "ASAN_OPTIONS" in os.environ  # which reserves terabytes, so it cannot be capped
CAP = 384 << 20  # less than a gigabyte, so that the bombs can be small and quick
FIXES = "agent,time,x,y\n"
YEAR = FIXES + "a,2020-01-01,0,0\nb,2020-01-01,0,0\na,2021-01-01,1,1\n"
LEVEL = "each_step: {level: {first: flat, mean: level(t-1), sd: 1}, volume: {mean: level, sd: 1}}"


def bomb(head, filling, mebibytes):
    return gzip.compress(head.encode()) + gzip.compress(filling.encode() * ((1 << 20) // len(filling))) * mebibytes


def wide_table(count):
    return f"MARKOV {count} {'2 ' * count} 1 {count} {' '.join(map(str, range(count)))} {2**count} 1 1"


def wide_default(count):
    names = [f"v{i}" for i in range(count)]
    variables = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    return variables + f"probability ({' '.join(names)}) {{ default 0.5 0.5; }}"


def aliases():
    return "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))


def entities():
    declared = "".join(f'<!ENTITY a{i} "{f"&a{i - 1};" * 10}">' for i in range(1, 12))
    return f'<!DOCTYPE gpx [<!ENTITY a0 "x">{declared}]><gpx>&a11;</gpx>'


# The command, what the file that it names last holds, and the refusal.
ALWAYS = [
    ("infer a.uai", wide_table(60), "past the limit of"),
    ("infer a.uai", "MARKOV 1000000000000 2 2", "more than the rest of the file could hold"),
    ("infer a.uai", "MARKOV 1 2000000 0", "more states than the limit"),
    ("infer a.yaml", aliases(), "the aliases stand for more than"),
    ("infer a.yaml", "[" * 100000, "nested more than 32 deep"),
    ("infer a.yaml", f'variables: {{x: {{sd: 1, mean: "{"(" * 100000}"}}}}', "nested too deeply"),
    ("infer a.xml", "<BIF>" + "<a>" * 100000, "nested more than 256 deep"),
    ("infer --samples 1e15 a.uai", "MARKOV 1 2 0", "from 1 to 10^12"),
    ("infer --ahead 1e10 a.yaml", LEVEL, "from 0 to 10^9"),
    ("infer --ahead 1e9 a.yaml", LEVEL, "values to predict"),
    ("track a.csv.gz", bomb(FIXES + "a,1,2,", "1", 4096), "longer than the limit of 1 MiB"),
    ("track a.gpx.gz", bomb("<gpx>", "<a>", 4096), "nested more than 256 deep"),
    ("track a.gpx.gz", bomb('<gpx a="', "a", 4096), "longer than the limit of 16 MiB"),
    ("track a.gz", bomb(FIXES + "a,1,2,3\n", "\n", 4096), "line 3: from here on there are more empty lines"),
    ("track --step 0.02 --memory 8G a.csv", YEAR, "states at once"),
    ("track a.gpx", entities(), "amplification"),
    ("track --step 1e-9 a.csv", YEAR, "is the step too short?"),
    ("track --ahead 1e30 a.csv", YEAR, "--ahead must be"),
    ("track --parts 1e10 a.csv", YEAR, "--parts must be"),
    (
        "track --step 1e-9 a.yaml",
        "queries: {name: n, agent: a, other: b, within: 1}\nobservations: {sensor: position, file: year.csv}",
        "is the step too short?",
    ),
    ("simulate fleet --agents 2e9 --steps 2e9 -o a.csv", "", "can be at most"),
    ("simulate arena --steps 2e9 -o a", "", "can be at most"),
    ("simulate grid --side 2e9 -o a.h5", "", "can be at most"),
]
WHEN_CAPPED = [
    ("infer a.bif.gz", bomb("network a {", " ", 4096), "unpacks to more than the limit of 96 MiB"),
    ("infer a.bif", wide_default(27), "past the limit of"),
    ("infer a.uai", f"MARKOV 250 {'1000000 ' * 250} 0", "more states in all than the limit"),
    ("infer a.yaml", bomb("variables: [", "0,", 60), "values, which is the limit in this memory"),
    ("infer a.yaml", "variables: {x: {states: 1000000}, y: {states: 1000000}}", "past the limit of"),
    ("infer level.yaml --data a.csv", "step,volume\n0,1\n99000000,2\n", "steps have no row"),
    ("track a.csv.gz", bomb(FIXES, "a,1,2,3\n", 4096), "fill a third of the memory"),
    ("simulate fleet --agents 1e8 -o a.csv", "", "in this memory"),
]


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


def refusal(hmp, command, content):
    hmp.write("year.csv", YEAR)
    hmp.write("level.yaml", LEVEL)
    hmp.write(command.split()[-1], content)
    return hmp.refusal(*command.split(), preexec_fn=None if SANITISED else cap)


@pytest.mark.parametrize(("command", "content", "cause"), ALWAYS, ids=[case[0] for case in ALWAYS])
def test_a_fixed_limit(hmp, command, content, cause):
    assert cause in refusal(hmp, command, content)


@pytest.mark.skipif(SANITISED, reason="the sanitisers cannot be capped")
@pytest.mark.parametrize(("command", "content", "cause"), WHEN_CAPPED, ids=[case[0] for case in WHEN_CAPPED])
def test_a_limit_that_follows_the_memory(hmp, command, content, cause):
    assert cause in refusal(hmp, command, content)
