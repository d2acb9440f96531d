"""The scripts of hmp submit, with no Slurm."""

import os
import subprocess

import pytest

FIXES = "agent,time,x,y\na,0,0,0\na,10,6,0\n"


def directives(hmp, *words):
    script = hmp("submit", "--dry-run", *words).stdout
    return [line.removeprefix("#SBATCH ") for line in script.splitlines() if line.startswith("#SBATCH")]


def value(lines, option):
    (found,) = [line.split("=")[1] for line in lines if line.startswith(option + "=")]
    return found


def test_size_follows_the_input_unless_it_is_asked_for(hmp):
    hmp.write("small.csv", FIXES)
    os.truncate(hmp.write("large.csv", FIXES), 10 << 30)
    small, large = (directives(hmp, "--", "track", name) for name in ("small.csv", "large.csv"))
    assert (value(small, "--ntasks"), value(large, "--ntasks")) == ("1", "320")
    assert {"--requeue", "--signal=USR1@120"} <= set(small)
    few = directives(hmp, "-n", 10, "--", "track", "large.csv")
    assert int(value(few, "--mem-per-cpu")[:-1]) > 4 * int(value(large, "--mem-per-cpu")[:-1])
    asked = directives(hmp, "-n4", "--mem", "3G", "--time=5", "--", "track", "large.csv")
    assert [line for line in asked if line.startswith(("-n", "--nt", "--mem", "--time"))] == [
        "-n4",
        "--mem 3G",
        "--time=5",
    ]
    assert value(directives(hmp, "--", "batch", ".", "-o", "out"), "--array").startswith("1-")


@pytest.mark.parametrize("status", [0, 2, 75])
def test_names_stay_text_and_only_a_checkpoint_requeues(hmp, status):
    name = "$(touch x);'\" \\ *\n.csv"
    hmp.write(name, FIXES)
    hmp.write("bin/srun", f'#!/bin/sh\nprintf "%s\\0" "$SLURM_PMIX_FENCE" "$@" > words; exit {status}\n').chmod(0o755)
    hmp.write("bin/scontrol", '#!/bin/sh\necho "$@"\n').chmod(0o755)
    script = hmp("submit", "--dry-run", "--", "hmp", "track", name).stdout
    environment = {"PATH": f"{hmp.folder}/bin:/usr/bin:/bin", "SLURM_JOB_ID": "7"}
    done = subprocess.run(["sh"], input=script, cwd=hmp.folder, env=environment, text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (status, "requeue 7\n" * (status == 75))
    fence, *words = (hmp.folder / "words").read_text().split("\0")
    assert (fence, words[-4:]) == ("ring", [str(hmp.program), "track", name, ""])
    assert not (hmp.folder / "x").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["track", "a.csv"], "needs --"),
        (["--", "track", "absent.csv"], "absent.csv"),
        (["--", "track", "a.csv", "--nois", "1"], "--noise"),
        (["-J", "a\necho", "--", "track", "a.csv"], "line break"),
        (["--array=1-4", "--", "track", "a.csv"], "same job"),
        (["--array=1,3", "--", "batch", "a.csv", "-o", "out"], "one range"),
        (["--", "batch", "a.csv"], "-o DIR"),
        (["--signal=B:USR1@60", "--", "track", "a.csv"], "leave out the B"),
        (["--", "learn", "absent.yaml"], "absent.yaml"),
    ],
)
def test_mistakes_are_found_before_the_queue(hmp, words, cause):
    hmp.write("a.csv", FIXES)
    assert cause in hmp.refusal("submit", "--dry-run", *words)
