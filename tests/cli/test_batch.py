"""hmp batch, once and as a service."""

import gzip
import os
import re
import resource
import shutil
import signal
import time

import pytest
import xarray as xr
from conftest import ROOT, wait_until

MODEL = ("--noise", 0.5, "--sd", 3)
COIN = "MARKOV 1 2 1 1 0 2 1 3\n"
JOB = "motion: {model: random_walk, noise: 1}\nobservations: [{sensor: position, file: fixes.csv, sd: 1}]\n"


def fixes(x=1, agents="ab"):
    return "agent,time,x,y\n" + "".join(f"{agent},{t},{x * t},{t}\n" for agent in agents for t in range(4))


def outcomes(hmp, folder="out"):
    """The rows of the index, by the input's path within `in`."""
    return {row["file"].split("/in/")[-1]: row for row in hmp.table(f"{folder}/index.h5", "files")}


def editions(hmp):
    return {path.name: path.stat().st_mtime_ns for path in (hmp.folder / "out").glob("*.h5")}


def forget_sources(ledger):
    """Leaves only the entries that version 0.1.0 writes."""
    entries = re.split(rb"(?=hmp(?:job|inp|par)1\0)", ledger.read_bytes())
    ledger.write_bytes(b"".join(entry for entry in entries if entry.startswith(b"hmpjob1")))


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_file_gets_a_result_or_a_reason(hmp, ranks):
    hmp.write("in/jan/ships.csv", fixes(1))
    hmp.write("in/feb/ships.csv", fixes(2, "bc"))
    hmp.write("in/feb/ships.csv.gz", gzip.compress(fixes(3).encode()))
    hmp.write("in/index.csv", "mmsi,time,lon,lat\n7,0,1,50\n7,9,1.001,50\n")
    hmp.write("in/large.csv", fixes(4, map(str, range(100))))
    hmp.write("in/bad.csv", fixes() + "a,9,far,0\n")
    hmp.write("in/case/job.yaml", JOB)
    hmp.write("in/case/fixes.csv", fixes())
    hmp.write("in/coin.uai", COIN)
    hmp.write("in/known.uai", COIN)
    hmp.write("in/known.uai.evid", "1 0 0\n")
    hmp.write("in/.hidden.csv", "")
    hmp.write("in/next.csv.part", "")
    hmp("batch", "in", "-o", "out", *MODEL, "--method=enumerate", "--large=2k", ranks=ranks, status=3)

    rows = outcomes(hmp)
    assert "bad.csv, line 10" in rows.pop("bad.csv")["reason"]
    assert {row["status"] for row in rows.values()} == {"done"}
    assert len({row["result"] for row in rows.values()}) == len(rows) == 8
    assert (rows["jan/ships.csv"]["result"], rows["jan/ships.csv"]["observations"]) == ("jan-ships.h5", "8")
    assert (hmp.facts("out/large.h5")["ranks"], hmp.facts("out/jan-ships.h5")["ranks"]) == (str(ranks), "1")
    assert "--method enumerate" in hmp.facts("out/coin.h5")["command"]
    assert float(hmp.table("out/known.h5", "marginals")[0]["probability"]) == 1
    hmp("track", hmp.folder / "in/large.csv", *MODEL)
    assert hmp.bits("large.h5") == hmp.bits("out/large.h5")

    joined = hmp.table("out/index.h5", "tracks")
    for row in rows.values():
        own = hmp.table(f"out/{row['result']}", "tracks") if row["states"] != "0" else []
        found = [{key: cell for key, cell in state.items() if cell} for state in joined if state["file"] == row["file"]]
        assert found == [{"file": row["file"]} | state for state in own]
    assert len(hmp("export", "out/index.h5", "tracks", "--agent", "b").stdout.splitlines()) == 1 + 4 * 4
    assert xr.load_dataset(hmp.folder / "out/index.h5", group="tracks").sizes["row"] == len(joined)
    shown = hmp("show", "out").stdout
    assert "8 done, 0 incomplete, 1 failed, 0 running, 0 queued" in shown
    assert "bad.csv, line 10" in shown


def test_every_kind_of_example_finds_its_command(hmp):
    hmp("batch", *(path for path in ROOT.glob("jobs/examples/*") if path.name != "library"), "-o", "out")
    assert len(hmp.table("out/index.h5", "files")) == len(list(ROOT.glob("jobs/examples/**/*.yaml")))


def test_a_rerun_redoes_only_what_changed(hmp):
    def redone(*options, status=0):
        before = editions(hmp)
        hmp("batch", "in", "-o", "out", *MODEL, *options, status=status)
        return {name for name, edition in editions(hmp).items() if before.get(name) != edition}

    a, b = hmp.write("in/a.csv", fixes()), hmp.write("in/b.csv", fixes())
    hmp.write("in/job.yaml", JOB)
    hmp.write("in/fixes.csv", fixes())
    hmp.write("in/coin.uai", COIN)
    assert len(redone()) == 5
    assert redone("--quiet") == set()
    b.touch()
    times = a.stat()
    a.write_text(fixes(2))
    os.utime(a, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert a.stat().st_size == times.st_size
    assert redone() == {"a.h5", "index.h5"}
    hmp.write("in/fixes.csv", fixes(3))
    (hmp.folder / "out/b.h5").unlink()
    assert redone() == {"job.h5", "b.h5", "index.h5"}
    assert redone("--task", "map") == {"coin.h5", "index.h5"}
    a.write_text("broken")
    assert redone("--task", "map", status=3) == {"index.h5"}
    assert outcomes(hmp)["a.csv"]["result"] == ""
    a.unlink()
    hmp.write("in/more/b.csv", fixes())
    assert redone("--task", "map") == {"more-b.h5", "index.h5"}
    assert "a.csv" not in outcomes(hmp)


def test_lists_patterns_and_one_job_file_for_all(hmp):
    for name in ("a.csv", "b c.csv", "d.txt", "unasked.txt"):
        hmp.write(f"in/{name}", fixes())
    hmp.write("list", "\ufeffin/d.txt\r\n\r\nin/gone.csv\r\n./in/a.csv")
    hmp.write("out/a.h5", "someone else's")
    hmp.write("model.yaml", JOB.replace("file: fixes.csv, ", ""))
    hmp("batch", "--job", "model.yaml", "in/*.csv", "--list", "list", "-o", "out", status=3)
    rows = outcomes(hmp)
    assert list(rows) == ["a.csv", "b c.csv", "d.txt", "gone.csv"]
    assert "No such file" in rows["gone.csv"]["reason"]
    assert (hmp.folder / "out/a.h5").read_text() == "someone else's"
    hmp("track", "in/d.txt", "--motion", "random_walk", "--noise", 1, "--sd", 1)
    assert hmp.table("d.h5", "tracks") == hmp.table("out/d.h5", "tracks")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["in"], "-o DIR"),
        (["absent", "-o", "out"], "absent"),
        (["in", "-o", "in"], "apart from"),
        (["in", "-o", "in/a.csv"], "cannot write"),
        (["in", "-o", "out", "--share", "3/2"], "--share"),
        (["in", "-o", "out", "--job", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_usage(hmp, words, cause):
    hmp.write("in/a.csv", fixes())
    assert cause in hmp.refusal("batch", *words)


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer can't run with its addresses limited")
def test_a_file_that_exhausts_the_memory_costs_only_itself(hmp):
    hmp.write("in/a.csv.gz", gzip.compress(b"agent,time,x,y\n") + gzip.compress(b"a,0,0,0\n" * 10**6) * 40)
    hmp.write("in/b.csv", fixes())
    limit = (resource.RLIMIT_DATA, (200 << 20, 200 << 20))
    hmp("batch", "in", "-o", "out", *MODEL, status=1, preexec_fn=lambda: resource.setrlimit(*limit))
    assert "Out of memory" in outcomes(hmp)["a.csv.gz"]["reason"]
    assert outcomes(hmp)["b.csv"]["status"] == "done"


def test_a_torn_ledger_loses_only_its_last_entry(hmp):
    hmp.write("in/a.csv", fixes())
    hmp.write("in/b.csv", fixes())
    hmp("batch", "in", "-o", "out", *MODEL)
    ledger = hmp.folder / "out/.ledger"
    os.truncate(ledger, ledger.read_bytes().rindex(b"hmpjob1") + 100)
    assert "1 done, 0 incomplete, 0 failed, 0 running, 1 queued" in hmp("show", "out").stdout
    assert "2 of 2 files are done, in out; 1 needed no work" in hmp("batch", "in", "-o", "out", *MODEL).stderr


def test_a_warning_stops_a_batch_within_a_job(hmp):
    hmp.write("in/a.csv", fixes(agents=map(str, range(200))))
    command = ("batch", "in", "-o", "out", *MODEL, "--parts", 200)
    with hmp.started(*command, "--checkpoint", 0) as process:
        wait_until((hmp.folder / "out/a.h5.checkpoint").exists)
        assert "at work" in hmp("show", "out").stdout
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    assert "0 done, 0 incomplete, 0 failed, 0 running, 1 queued" in hmp("show", "out").stdout
    hmp(*command)
    hmp("track", hmp.folder / "in/a.csv", *MODEL, "--parts", 200)
    assert hmp.bits("a.h5") == hmp.bits("out/a.h5")
    assert sorted(os.listdir(hmp.folder / "out")) == [".ledger", "a.h5", "index.h5"]


def test_a_service_takes_whole_files_once(hmp):
    command = ("batch", "--watch", "in", "-o", "out", *MODEL, "--settle", 0.05)
    out = hmp.folder / "out"
    hmp.write("in/early.csv", fixes())
    with hmp.started(*command, ranks=2) as service:
        wait_until((out / "early.h5").exists)
        with (hmp.folder / "in/slow.csv").open("w") as slow:
            slow.write(fixes())
            slow.flush()
            hmp.write("in/new/job.yaml", JOB)
            hmp.write("in/coin.uai", COIN)
            wait_until(lambda: "2 done, 0 incomplete, 1 failed" in hmp("show", "out").stdout)
            hmp.write("in/new/fixes.csv", fixes())
            wait_until((out / "job.h5").exists)
            time.sleep(0.2)
            assert not (out / "slow.h5").exists()
            slow.write("c,0,0,0\n")
        wait_until(lambda: (out / "index.h5").exists() and outcomes(hmp).get("slow.csv", {}).get("agents") == "3")
        service.send_signal(signal.SIGUSR1)
        assert service.wait(60) == 75

    before = editions(hmp)
    (out / "early.h5").unlink()
    hmp.write("in/late.csv", fixes())
    with hmp.started(*command) as service:
        wait_until(lambda: "5 done, 0 incomplete, 0 failed" in hmp("show", "out").stdout)
        service.terminate()
        assert service.wait(60) == 0
    assert {name for name, edition in editions(hmp).items() if before.get(name) != edition} == {"late.h5", "index.h5"}
    assert len(outcomes(hmp)) == 5
    assert not list(out.glob(".hmp*"))


def test_a_service_answers_while_a_long_job_runs(hmp):
    """The long job is stopped by a signal, so its length costs the test nothing."""
    out = hmp.folder / "out"
    hmp.write("in/long.uai", COIN)
    options = ("--method", "gibbs", "--samples", 1e12, "--settle", 0.05, "--large", "2k")
    with hmp.started("batch", "--watch", "in", "-o", "out", *MODEL, *options, ranks=2) as service:
        wait_until(lambda: (out / ".ledger").exists() and "1 running" in hmp("show", "out").stdout)
        hmp.write("in/large.csv", fixes(4, map(str, range(100))))
        for i in range(40):
            hmp.write(f"in/{i}.csv", fixes(i))
        wait_until(lambda: "40 done, 0 incomplete, 0 failed, 1 running, 1 queued" in hmp("show", "out").stdout)
        service.send_signal(signal.SIGUSR1)
        assert service.wait(60) == 75
    (hmp.folder / "in/long.uai").unlink()
    with hmp.started("batch", "--watch", "in", "-o", "out", *MODEL, *options, ranks=2) as service:
        wait_until((out / "large.h5").exists)
        service.send_signal(signal.SIGUSR1)
        assert service.wait(60) == 75
    assert hmp.facts("out/large.h5")["ranks"] == "2"
    assert len(outcomes(hmp)) == 41


SERVICE = ("batch", "--watch", "in", "-o", "out", *MODEL, "--settle", 0.02)


def await_done(hmp, *names):
    """Waits until the index has just these inputs, and all are done."""
    wait_until((hmp.folder / "out/index.h5").exists)
    wait_until(lambda: {name: row["status"] for name, row in outcomes(hmp).items()} == dict.fromkeys(names, "done"), 20)


def test_clearing_up_changes_nothing_in_a_service(hmp):
    for folder in "ab":
        hmp.write(f"in/{folder}/job.yaml", JOB)
        hmp.write(f"in/{folder}/fixes.csv", fixes())
    hmp.write("in/coin.uai", COIN)
    hmp.write("in/coin.uai.evid", "1 0 0\n")
    jobs = ["a/job.yaml", "b/job.yaml", "coin.uai"]
    hmp("batch", "in", "-o", "out", *MODEL)
    before = editions(hmp)
    del before["index.h5"]

    def land(name):
        hmp.write(f"in/{name}", fixes())
        jobs.append(name)
        await_done(hmp, *jobs)

    with hmp.started(*SERVICE):
        land("first.csv")
        for name in ("a/fixes.csv", "b/job.yaml", "coin.uai.evid"):
            (hmp.folder / "in" / name).unlink()
        land("second.csv")
    with hmp.started(*SERVICE):
        land("third.csv")
        assert before.items() <= editions(hmp).items()
        assert len(hmp.table("out/index.h5", "tracks")) == 5 * 8

        hmp.write("in/a/fixes.csv", fixes(agents="abc"))
        hmp.write("in/coin.uai", COIN)
        land("b/fixes.csv")
        wait_until(lambda: outcomes(hmp)["a/job.yaml"]["agents"] == "3")
        wait_until(lambda: float(hmp.table("out/coin.h5", "marginals")[0]["probability"]) == pytest.approx(0.25))


def test_data_that_come_before_their_job_file_end_up_as_part_of_it(hmp):
    hmp.write("in/a/fixes.csv", fixes())
    with hmp.started(*SERVICE):
        await_done(hmp, "a/fixes.csv")
        hmp.write("in/a/job.yaml", JOB)
        await_done(hmp, "a/job.yaml")
    hmp.write("in/b/fixes.csv", fixes())
    hmp("batch", "in", "-o", "out", *MODEL)
    hmp.write("in/b/job.yaml", JOB)
    hmp("batch", "in", "-o", "out", *MODEL)
    assert list(outcomes(hmp)) == ["a/job.yaml", "b/job.yaml"]
    assert len(hmp.table("out/index.h5", "tracks")) == 2 * 8


@pytest.mark.parametrize("lists_sources", [True, False])
@pytest.mark.parametrize("carry", [os.rename, shutil.copytree])
def test_a_batch_goes_on_where_its_folder_is_taken(hmp, carry, lists_sources):
    def run(home):
        return hmp("batch", f"{home}/in", "-o", f"{home}/out", *MODEL).stderr

    def results(home):
        return {path.name: path.read_bytes() for path in (hmp.folder / home).glob("out/*.h5") if path.stem != "index"}

    for i in range(30):
        hmp.write(f"p/in/{i}/ships.csv", fixes(i))
    hmp.write("p/in/job.yaml", JOB)
    hmp.write("p/in/fixes.csv", fixes())
    hmp.write("p/in/coin.uai", COIN)
    hmp.write("p/in/coin.uai.evid", "1 0 0\n")
    run("p")
    if not lists_sources:
        forget_sources(hmp.folder / "p/out/.ledger")
    before = results("p")
    carry(hmp.folder / "p", hmp.folder / "q")
    run("q")
    assert results("q") == before
    files = [row["file"] for row in hmp.table("q/out/index.h5", "files")]
    assert len(files) == 32
    assert all("/q/in/" in file for file in files)

    os.rename(hmp.folder / "q", hmp.folder / "r")
    hmp.write("r/in/0/ships.csv", fixes(99))
    assert "32 of 32 files are done, in r/out; 31 needed no work" in run("r")
    assert results("r").keys() == before.keys()
    assert len(hmp.table("r/out/index.h5", "tracks")) == 31 * 8


def test_a_namesake_does_not_take_over_a_result(hmp):
    old = hmp.write("jan/in/ships.csv", fixes(1))
    hmp("batch", old, "-o", "out", *MODEL)
    before = hmp.bits("out/ships.h5")
    shutil.rmtree(hmp.folder / "jan")
    hmp.write("in/ships.csv", fixes(2))
    hmp("batch", "in", "-o", "out", *MODEL)
    assert hmp.bits("out/ships.h5") == before
    assert len(hmp.table("out/index.h5", "files")) == 2


def test_another_file_with_the_name_of_the_index_is_spared(hmp):
    hmp.write("in/a.csv", fixes())
    own = hmp.write("out/index.h5", "someone else's")
    assert "out/index.h5" in hmp.refusal("batch", "in", "-o", "out", *MODEL)
    assert own.read_text() == "someone else's"
    own.unlink()
    hmp("track", "in/a.csv", *MODEL, "-o", own)
    assert "out/index.h5" in hmp.refusal("batch", "in", "-o", "out", *MODEL)
    assert os.listdir(own.parent) == ["index.h5"]


def test_links_in_a_folder(hmp):
    hmp.write("in/deep/a.csv", fixes())
    (hmp.folder / "in/deep/up").symlink_to("..")
    (hmp.folder / "in/itself.csv").symlink_to("itself.csv")
    hmp("batch", "in", "-o", "in/out", *MODEL, status=3)
    hmp("batch", "in", "-o", "in/out", *MODEL, status=3)
    assert {name: row["status"] for name, row in outcomes(hmp, "in/out").items()} == {
        "deep/a.csv": "done",
        "itself.csv": "failed",
    }


def test_a_released_ledger_is_shown_and_added_to(hmp):
    hmp.write("in/ferry.csv", fixes())
    (hmp.folder / "out").mkdir()
    shutil.copy(ROOT / "tests/results/ledger-1", hmp.folder / "out/.ledger")
    assert "1 done, 0 incomplete, 1 failed" in hmp("show", "out").stdout
    hmp("batch", "in", "-o", "out", *MODEL)
    assert sorted(row["result"] for row in hmp.table("out/index.h5", "files")) == ["ferry.h5", "in-ferry.h5"]
