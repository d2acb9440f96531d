"""SIGKILL at random moments, full disks and read-only folders. HMP_KILLS sets the number of kills."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import wait_until

MODEL = ("--noise", 0.5, "--sd", 3)
KILLS = int(os.environ.get("HMP_KILLS", "3"))


def tracks(hmp):
    hmp("simulate", "fleet", "--agents", 20, "--steps", 200, "-o", "fleet.csv")
    return "track", "fleet.csv", "--parts", 10, "--checkpoint", 0, "-o", "out/result.h5"


def network(hmp, side=60):
    hmp("simulate", "grid", "--side", side, "-o", "grid.h5")
    return "infer", "grid.h5", "--method", "bp", "--parts", 6, "--checkpoint", 0, "-o", "out/result.h5"


def batch(hmp):
    for i in range(12):
        hmp.write(f"in/{i}.csv", "agent,time,x,y\n" + "".join(f"a{t % 3},{t},{t * i},0\n" for t in range(40 * i + 3)))
    return "batch", "in", *MODEL, "--large", "6k", "--parts", 3, "--checkpoint", 0, "-o", "out"


def descendants(process):
    """Of a process that the test started, nearest first."""
    found = [process]
    for parent in found:
        for task in Path(f"/proc/{parent}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                found += map(int, task.read_text().split())
    return found[1:]


def is_alive(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def results(hmp):
    """The answers in out/. An index has times too, which differ from run to run."""
    found = {path.name: hmp.bits(path) for path in (hmp.folder / "out").glob("*.h5")}
    return {name: {key: cells for key, cells in bits.items() if key[0] != "files"} for name, bits in found.items()}


def run_timed(hmp, job, ranks, act):
    """Calls `act` with the process, once that has begun to work in out/."""
    folder = hmp.folder / "out"
    before = folder.stat().st_mtime_ns
    with hmp.started(*job, ranks=ranks, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: folder.stat().st_mtime_ns != before or process.poll() is not None)
        return act(process)


def duration(process):
    start = time.monotonic()
    assert process.wait(120) == 0
    return time.monotonic() - start


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_harms_nothing(hmp, seed, record_property):
    chance = random.Random(seed)
    job = (tracks, batch, network)[seed % 3](hmp)
    ranks, kills_all = (2, 1, 3, 2)[seed % 4], seed // 2 % 2 == 1
    (hmp.folder / "out").mkdir()
    seconds = run_timed(hmp, job, ranks, duration)
    expected = results(hmp)
    hmp(*job, *(("--damping", 0.2) if job[0] == "infer" else ("--ahead", 5)), "--checkpoint", "1h")
    older = results(hmp)
    assert all(older[name] != expected[name] for name in expected)

    def kill(process):
        time.sleep(chance.uniform(0, seconds))
        family = [process.pid, *descendants(process.pid)] if process.poll() is None else []
        for victim in family if kills_all or len(family) < 2 else [chance.choice(family[ranks > 1 :])]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        record_property("landed", process.wait(60) != 0)
        wait_until(lambda: not any(map(is_alive, family)))

    run_timed(hmp, job, ranks, kill)
    found = results(hmp)
    assert found.keys() == expected.keys()
    assert all(found[name] in (older[name], expected[name]) for name in found if name != "index.h5")
    hmp(*job, "--checkpoint", "1h", ranks=chance.choice((1, ranks)))
    assert results(hmp) == expected
    assert set(os.listdir(hmp.folder / "out")) - {".ledger"} == expected.keys()


def test_a_batch_outlasts_a_full_disk_and_a_read_only_one(hmp):
    script = """
        "$@"; echo $?; cp -r out full
        mount -o remount,ro out; "$@"; echo $?
        mount -o remount,rw,size=20m out; "$@"; echo $?; cp -r out roomy
    """
    job = batch(hmp)
    done = hmp.with_own_disk("out", "size=1200k", script, *job, "--checkpoint", "1h", ranks=2)
    assert done.stdout.split() == ["1", "2", "0"]
    assert "No space left on device" in done.stderr
    assert "Read-only file system" in done.stderr
    hmp(*job)
    assert 0 < len(list(hmp.folder.glob("full/[0-9]*.h5"))) < 12
    for path in [*hmp.folder.glob("full/[0-9]*.h5"), *hmp.folder.glob("roomy/[0-9]*.h5")]:
        assert hmp.bits(path) == hmp.bits(f"out/{path.name}")
    assert hmp.table("roomy/index.h5", "tracks") == hmp.table("out/index.h5", "tracks")


def test_no_room_for_a_checkpoint_does_not_end_the_run(hmp):
    done = hmp.with_own_disk("out", "size=400k", '"$@"; echo $? $(ls -A out)', *network(hmp))
    assert done.stdout.split() == ["0", "result.h5"]
    assert "No checkpoint was saved" in done.stderr


def test_a_checkpoint_gives_way_to_the_result(hmp):
    """The disk holds the result or the checkpoint, but not both."""
    job = network(hmp, 120)
    with hmp.started(*job[:-1], "roomy.h5") as process:
        wait_until((hmp.folder / "roomy.h5.checkpoint").exists)
        size = (hmp.folder / "roomy.h5.checkpoint").stat().st_size + 500_000
        assert process.wait(60) == 0
    done = hmp.with_own_disk("out", f"size={size}", '"$@"; echo $? $(ls -A out); cp out/result.h5 .', *job)
    assert done.stdout.split() == ["0", "result.h5"]
    assert "to make room for the result" in done.stderr
    assert hmp.bits("result.h5") == hmp.bits("roomy.h5")


def test_a_run_starts_afresh_if_there_is_no_room_for_two_results(hmp):
    hmp("simulate", "fleet", "--agents", 60, "--steps", 300, "-o", "fleet.csv")
    job = ("track", "fleet.csv", *MODEL, "--parts", 60, "--checkpoint", 0, "-o")
    hmp(*job, "roomy.h5")
    with hmp.started(*job, "result.h5") as process:
        wait_until(lambda: list(hmp.folder.glob("result.h5.checkpoint.rows*")))
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 75
    size = 2 * (hmp.folder / "roomy.h5").stat().st_size
    script = 'cp --sparse=never result.h5.check* out; "$@"; echo $? $(ls -A out); cp out/result.h5 .'
    done = hmp.with_own_disk("out", f"size={size}", script, *job, "out/result.h5", "--checkpoint", "1h", ranks=2)
    assert done.stdout.split() == ["0", "result.h5"]
    assert "Resuming" in done.stderr
    assert "to make room for the result" in done.stderr
    assert hmp.bits("result.h5") == hmp.bits("roomy.h5")
