"""hmp simulate fleet, and through it the options and signals that all commands share."""

import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest

FLEET = ("simulate", "fleet", "-o", "fleet.csv")


def read(hmp, name):
    return np.genfromtxt(hmp.folder / name, delimiter=",", names=True)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_rows_are_interleaved_in_time_order(hmp):
    hmp(*FLEET, "--agents", 7, "--steps", 50)
    fixes = read(hmp, "fleet.csv")
    assert fixes.dtype.names == ("agent", "time", "x", "y")
    assert np.bincount(fixes["agent"].astype(int)).tolist() == [0] + [50] * 7
    assert np.all(np.diff(fixes["time"]) >= 0)
    assert len(set(np.diff(fixes["time"][fixes["agent"] == 3]).round(3))) > 40


@pytest.mark.parametrize(("noise", "sd"), [(0.7, 2), (30, 1e-5)])
def test_the_fleet_follows_the_stated_model(hmp, noise, sd):
    hmp(*FLEET, "--agents", 40, "--steps", 250, "--noise", noise, "--sd", sd, "--truth", "truth.csv")
    fixes, truth = read(hmp, "fleet.csv"), read(hmp, "truth.csv")
    tracks = np.sort(truth, order=["agent", "time"]).reshape(40, 250)
    dt = np.diff(tracks["time"]).ravel()
    factor = np.linalg.cholesky(noise**2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]]).transpose(2, 0, 1))
    whitened = []
    for axis in "xy":
        position, velocity = tracks[axis], tracks["v" + axis]
        moves = np.stack([np.diff(position).ravel() - dt * velocity[:, :-1].ravel(), np.diff(velocity).ravel()], 1)
        whitened += [*np.linalg.solve(factor, moves[..., None])[..., 0].T, (fixes[axis] - truth[axis])[: len(dt)] / sd]
    assert np.cov(whitened) == pytest.approx(np.eye(6), abs=0.06)


def test_the_seed_alone_decides_the_file(hmp):
    def simulated(seed, ranks):
        hmp(*FLEET, "--agents", 5, "--seed", seed, ranks=ranks)
        return (hmp.folder / "fleet.csv").read_bytes()

    assert simulated(1, ranks=1) == simulated(1, ranks=2) != simulated(2, ranks=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulte"], "did you mean 'simulate'?"),
        (["simulate"], "a command is needed (fleet"),
        (["simulate", "zebra"], "the choices are fleet"),
        (["simulate", "fleet"], "-o fleet.csv"),
        ([*FLEET, "--agnets=3"], "did you mean '--agents'?"),
        ([*FLEET, "--zebra"], "see 'hmp simulate fleet --help'"),
        ([*FLEET, "--agents"], "--agents needs a value"),
        ([*FLEET, "--agents", "0"], "--agents must be a whole number"),
        ([*FLEET, "--agents", "2.5"], "not '2.5'"),
        ([*FLEET, "--agents", "3e9"], "not '3e9'"),
        ([*FLEET, "--seed", "-1"], "--seed must be"),
        ([*FLEET, "--sd", "nan"], "--sd must be"),
        ([*FLEET, "--sd", "1,5"], "--sd must be"),
        ([*FLEET, "--noise", "1e300"], "at most"),
        ([*FLEET, "extra"], "unexpected argument 'extra'"),
        ([*FLEET, "--truth", "./fleet.csv"], "a file each"),
        ([*FLEET, "--truth", "missing/truth.csv"], "missing/truth.csv"),
        ([*FLEET, "--truth", "truth.csv.gz"], "plain CSV"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(hmp, arguments, message):
    assert message in hmp.refusal(*arguments)
    assert names_in(hmp.folder) == []


def test_an_error_on_one_rank_is_printed_once(hmp):
    assert "missing/" in hmp.refusal("simulate", "fleet", "-o", "missing/fleet.csv", ranks=3)


def test_help_has_options_and_examples(hmp):
    text = hmp("simulate", "fleet", "--help").stdout
    assert text == hmp("help", "simulate", "fleet").stdout
    assert all(part in text for part in ("Usage: hmp simulate fleet", "--truth=FILE", "Examples:"))


def test_notes_go_to_stderr_unless_quiet(hmp):
    done = hmp(*FLEET, "--steps", 400)
    assert (done.stdout, done.stderr) == ("", "40000 fixes (noise 0.5, sd 3) are in fleet.csv\n")
    assert hmp(*FLEET, "-q").stderr == ""


def test_a_terminal_gets_a_progress_bar_that_is_then_cleared(hmp):
    reader, terminal = os.openpty()
    hmp(*FLEET, "--steps", 400, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(reader, 4096)
    os.close(reader)
    assert b" 40% simulating" in shown
    assert b"\r\x1b[K40000 fixes" in shown


def test_a_failed_write_leaves_the_older_file(hmp):
    older = hmp.write("fleet.csv", "older")
    done = hmp(*FLEET, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "fleet.csv: cannot write" in done.stderr
    assert (names_in(hmp.folder), older.read_text()) == (["fleet.csv"], "older")


@pytest.mark.parametrize("ranks", [1, 2])
def test_running_out_of_memory_ends_every_rank(hmp, ranks):
    def limit():
        if "ASAN_OPTIONS" not in os.environ:  # AddressSanitizer reserves terabytes, and has a limit of its own
            resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))  # which hmp cannot foresee

    sanitizer = {"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=64"}
    done = hmp(*FLEET, "--agents", "2e7", ranks=ranks, status=1, env=sanitizer, preexec_fn=limit)
    assert done.stderr.count("hmp: out of memory") == 1
    assert names_in(hmp.folder) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_removes_the_unfinished_file(hmp, stop):
    command = hmp.command(*FLEET, "--steps", 100_000)
    with subprocess.Popen(command, cwd=hmp.folder, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as process:
        while not names_in(hmp.folder) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
    assert process.returncode == -stop
    assert names_in(hmp.folder) == []
