"""hmp submit and the scripts in jobs/, on a private Slurm."""

import os

import pytest
from conftest import MPI_ENVIRONMENT, PROGRAM, ROOT, wait_until
from private_slurm import Slurm

MODEL = ("--noise", 0.5, "--sd", 3)


@pytest.fixture(scope="module")
def slurm():
    with Slurm(os.environ | MPI_ENVIRONMENT | {"HMP": str(PROGRAM)}) as cluster:
        cluster.start()
        yield cluster


def submit(slurm, hmp, *words, status=0):
    return slurm(hmp.program, "submit", *words, cwd=hmp.folder, status=status)


def wait_for_end(slurm):
    wait_until(lambda: not slurm("squeue", "--noheader").stdout)


def test_two_nodes_give_the_bits_of_a_local_run(slurm, hmp):
    name = "it's $(touch x) `a`\n#SBATCH.csv"
    hmp("simulate", "fleet", "--agents", 40, "--steps", 300, "-o", name)
    hmp("track", name, "--parts", 5, "-o", "local.h5")
    comment = 'a "b" \\ #c $d'
    done = submit(
        slurm, hmp, "--wait", "-N", 2, "-n3", "--comment", comment, "--", "track", name, "--parts=5", "-ofar.h5"
    )
    number = done.stdout.split()[-1]
    assert slurm.job(number)["NumNodes"] == "2"
    assert slurm("squeue", "-h", "--states=all", "-j", number, "-o", "%k").stdout == comment + "\n"
    assert "The result is in far.h5" in done.stderr
    assert hmp.facts("far.h5")["ranks"] == "3"
    assert hmp.bits("far.h5") == hmp.bits("local.h5")
    assert not (hmp.folder / "x").exists()


def test_wait_gives_the_status_of_the_job(slurm, hmp):
    hmp.write("bad.csv", "agent,time,x,y\na,0,zero,0\n")
    assert "bad.csv, line 2" in submit(slurm, hmp, "--wait", "--", "track", "bad.csv", status=2).stderr
    assert "refused" in submit(slurm, hmp, "-p", "absent", "--", "track", "bad.csv", status=2).stderr


def test_an_array_shares_a_batch(slurm, hmp):
    for i in range(7):
        hmp.write(f"in/{i}.csv", f"agent,time,x,y\na,0,0,0\na,10,{i},1\n" + "a,20,far,1\n" * (i == 3))
    submit(slurm, hmp, "--array=0-2", "-n", 2, "--", "batch", "in", "-o", "far", *MODEL)
    wait_for_end(slurm)
    logs = sorted(log.read_text() for log in hmp.folder.glob("hmp-batch-*.log"))
    assert [log.count(" files are done") for log in logs] == [1, 1, 1]
    assert sum(int(log.split(" files are done")[0].split()[-1]) for log in logs) == 7
    hmp("batch", "in", "-o", "local", *MODEL, status=3)
    assert [row["status"] for row in hmp.table("far/index.h5", "files")] == ["done"] * 3 + ["failed"] + ["done"] * 3
    assert hmp.table("far/index.h5", "tracks") == hmp.table("local/index.h5", "tracks")


def test_the_plain_scripts_run(slurm, hmp):
    hmp.write("in/a.csv", "agent,time,x,y\na,0,0,0\na,10,5,1\n")
    hmp.write("in/b.csv", "agent,time,x,y\nb,0,0,0\nb,10,5,1\n")
    slurm("sbatch", "-n2", ROOT / "jobs/one.sbatch", "track", "in/a.csv", *MODEL, cwd=hmp.folder)
    slurm("sbatch", "-n1", "--array=1-2", ROOT / "jobs/array.sbatch", "in", "-o", "out", *MODEL, cwd=hmp.folder)
    wait_for_end(slurm)
    assert hmp.table("a.h5", "tracks") == hmp.table("out/a.h5", "tracks")
    assert len(hmp.table("out/index.h5", "tracks")) == 4


def test_a_warned_job_is_requeued_and_gives_the_same_bits(slurm, hmp):
    hmp("simulate", "fleet", "--agents", 180, "--steps", 50, "-o", "fleet.csv")
    job = ("track", "fleet.csv", *MODEL, "--parts", 180)
    hmp(*job, "-o", "local.h5")
    # A save after every part makes the job slow enough to catch.
    number = submit(slurm, hmp, "-N2", "-n3", "--", *job, "--checkpoint", 0, "-o", "far.h5").stdout.split()[-1]
    wait_until((hmp.folder / "far.h5.checkpoint").exists)
    slurm("scancel", "--signal=USR1", number)
    wait_until(lambda: slurm.job(number)["JobState"] == "PENDING")
    assert not (hmp.folder / "far.h5").exists()
    wait_for_end(slurm)
    log = (hmp.folder / f"hmp-track-{number}.log").read_text()
    assert (slurm.job(number)["JobState"], slurm.job(number)["Restarts"]) == ("COMPLETED", "1"), log
    assert log.index("stopped at the checkpoint") < log.index("Resuming") < log.index("The result is in")
    assert hmp.bits("far.h5") == hmp.bits("local.h5")
    assert not list(hmp.folder.glob("*checkpoint*"))
