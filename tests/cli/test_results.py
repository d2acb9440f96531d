"""The result file as other tools see it, how it is written, and `hmp show` and `hmp export`."""

import csv
import io
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "results.md"
MODEL = ("--noise", "0.1", "--sd", "5")
SHIPS = ("235031617", "007", "Zoë")
STEPS = 20
TIMES = [f"2016-01-12T13:{minute + 20}:00.123456789" for minute in range(STEPS)]
ENGINES = ("netcdf4", "h5netcdf")


def write_rows(hmp, name, header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *rows])
    hmp.write(name, text.getvalue())


def track_agents(hmp, names, times=(0, 1, 2), **options):
    """Makes plain.h5, of agents on a plane."""
    write_rows(
        hmp, "plain.csv", "agent,time,x,y", [(name, time, -i, i) for name in names for i, time in enumerate(times)]
    )
    return hmp("track", "plain.csv", *MODEL, "-o", "plain.h5", **options)


def export(hmp, *arguments, **options):
    return list(csv.DictReader(io.StringIO(hmp("export", *arguments, **options).stdout)))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def ships(hmp):
    """The path of a result for three ships, made from ships.csv."""
    rows = [
        (ship, f"{time}Z", -1.1 + 1e-3 * step, 50.7 + 1e-2 * number)
        for step, time in enumerate(TIMES)
        for number, ship in enumerate(SHIPS)
    ]
    write_rows(hmp, "ships.csv", "agent,time,longitude,latitude", rows)
    hmp("track", "ships.csv", *MODEL, "-o", "ships.h5")
    return hmp.folder / "ships.h5"


def test_export_prints_the_very_doubles_that_h5py_reads(hmp, ships):
    rows = hmp.table(ships, "tracks")
    assert len(rows) == len(SHIPS) * STEPS
    assert [row["time"] for row in rows[:STEPS]] == [f"{time}Z" for time in TIMES]
    with h5py.File(ships) as result:
        assert (result.attrs["format"], result.attrs["format_version"]) == (b"hmp result", 1)
        for column in ("longitude", "latitude", "var_x", "cov_x_y"):
            assert [float(row[column]) for row in rows] == list(result["tracks"][column])


@pytest.mark.parametrize("engine", ENGINES)
def test_xarray_finds_dimensions_times_and_units(ships, engine):
    tracks = xr.load_dataset(ships, group="tracks", engine=engine)
    assert dict(tracks.sizes) == {"row": len(SHIPS) * STEPS}
    assert list(tracks.time.values[:STEPS]) == list(np.array(TIMES, dtype="datetime64[ns]"))
    assert tracks.longitude.units == "degrees_east"
    assert tracks.featureType == "trajectory"
    assert set(tracks.coords) == {"time", "longitude", "latitude"}
    assert set(xr.load_dataset(ships, group="agents", engine=engine).agent.values) == set(SHIPS)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_missing_time_is_nat_and_an_empty_cell(hmp, ships, engine):
    with h5py.File(ships, "r+") as result:
        result["tracks/time"][0] = np.iinfo(np.int64).min
        result["tracks/var_x"][0] = np.nan
    times = xr.load_dataset(ships, group="tracks", engine=engine).time.values
    assert np.isnat(times[0])
    assert times[1] == np.datetime64(TIMES[1])
    first = hmp.table(ships, "tracks")[0]
    assert (first["time"], first["var_x"]) == ("", "")


def test_ncdump_prints_every_table(ships):
    dump = subprocess.run(["ncdump", ships], capture_output=True, text=True, check=True).stdout
    with h5py.File(ships) as result:
        assert sorted(re.findall(r"^group: (\w+)", dump, re.MULTILINE)) == sorted(result)
    assert "double longitude(row)" in dump
    assert '"235031617"' in dump
    assert "phony" not in dump


def test_the_manuals_recipes_work(hmp, ships, monkeypatch):
    monkeypatch.chdir(hmp.folder)
    made = {}
    for recipe in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        exec(recipe, made)
    expected = [float(row["longitude"]) for row in export(hmp, ships, "tracks", "--agent", SHIPS[0])]
    assert len(expected) == STEPS
    assert list(made["longitudes"]) == expected
    assert list(made["ship"].longitude.values) == expected
    assert list(made["ship"].time.values) == list(made["times"])
    assert list(made["frame"].longitude[made["frame"].agent == SHIPS[0]]) == expected
    assert made["run"]["exact"] == "true"


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_manuals_recipe_for_r_works(hmp, ships):
    (recipe,) = re.findall(r"```r\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    report = 'cat(sprintf("%.17g %s\\n", ship$longitude, format(ship$time, "%FT%T")), unique(tracks$agent), sep = "")'
    done = subprocess.run(
        ["Rscript", hmp.write("recipe.R", recipe + report)], cwd=hmp.folder, capture_output=True, check=True
    )
    *rows, names = done.stdout.decode().splitlines()
    expected = [
        (float(row["longitude"]), row["time"][:19]) for row in export(hmp, ships, "tracks", "--agent", SHIPS[0])
    ]
    assert [(float(row.split()[0]), row.split()[1]) for row in rows] == expected
    assert all(name in names for name in SHIPS)


def test_compression_changes_no_value_and_the_ranks_no_chunk(hmp):
    hmp("simulate", "fleet", "--agents", 3, "--steps", 90_000, "-o", "fleet.csv")  # more chunks than one rank's turn
    hmp("track", "fleet.csv", *MODEL, "-o", "plain.h5")
    chunks = []
    for ranks in (1, 2):
        hmp("track", "fleet.csv", *MODEL, "--compress", "-o", "small.h5", ranks=ranks)
        with h5py.File(hmp.folder / "small.h5") as result:
            column = result["tracks/x"].id
            chunks.append([column.get_chunk_info(i) for i in range(column.get_num_chunks())])
    assert chunks[0] == chunks[1]
    assert hmp.bits("small.h5") == hmp.bits("plain.h5")
    assert (hmp.folder / "small.h5").stat().st_size < 0.6 * (hmp.folder / "plain.h5").stat().st_size
    assert sorted(path.name for path in hmp.folder.iterdir()) == ["fleet.csv", "plain.h5", "small.h5"]
    selection = ("tracks", "--agent", 3, "--from", 80_000, "--to", 80_010)
    assert export(hmp, "small.h5", *selection) == export(hmp, "plain.h5", *selection) != []


@pytest.mark.parametrize("engine", ENGINES)
def test_compressed_text_is_read_by_netcdf(hmp, engine):
    names = [f"Zoë of the seven seas {i}" for i in range(200)]
    write_rows(hmp, "many.csv", "agent,time,x,y", [(name, time, 0, 0) for name in names for time in (0, 1)])
    hmp("track", "many.csv", *MODEL, "--compress")
    agents = xr.load_dataset(hmp.folder / "many.h5", group="agents", engine=engine).agent
    assert (list(agents.values), agents.encoding["zlib"]) == (names, True)


def test_no_room_to_compress_leaves_the_older_file(hmp, ships):
    script = 'echo older > disk/out.h5; "$@" -o disk/fits.h5 && rm disk/fits.h5 && "$@" -o disk/out.h5 --compress'
    script += "; echo $? $(ls -A disk) $(cat disk/out.h5)"
    done = hmp.with_own_disk("disk", "size=1100k", script, "track", "ships.csv", *MODEL)
    assert done.stdout.splitlines()[-1] == "1 out.h5 older"
    assert done.stderr.count("disk/out.h5: cannot write: No space left on device") == 1


def test_a_path_that_is_not_utf8_breaks_no_reader(hmp, ships):
    name = os.fsdecode(b"caf\xe9.csv")
    shutil.copy(hmp.folder / "ships.csv", hmp.folder / name)
    hmp("track", name, *MODEL, "-o", "tracks.h5")
    assert "overwrite" in hmp.refusal("export", "tracks.h5", "tracks", "-o", name)
    hmp.write(name, "variable,state\n0,1\n")
    hmp("infer", hmp.write("coin.uai", "MARKOV 1 2 1 1 0 2 1 1"), "--evidence", name)
    for result, table, column, text in (
        ("tracks.h5", "inputs", "file", "caf%E9.csv"),
        ("coin.h5", "evidence", "source", "caf?.csv, line 2"),
    ):
        assert list(xr.load_dataset(hmp.folder / result, group=table)[column].values) == [text]
        assert xr.load_dataset(hmp.folder / result, group="run").value.size


def test_ranks_with_no_rows_change_nothing(hmp):
    track_agents(hmp, ["alone"])
    expected = {name: hmp.table("plain.h5", name) for name in ("tracks", "agents", "residuals")}
    track_agents(hmp, ["alone"], ranks=4)
    assert {name: hmp.table("plain.h5", name) for name in expected} == expected
    assert xr.load_dataset(hmp.folder / "plain.h5", group="tracks").sizes["row"] == 3


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_long_and_odd_path_is_written(hmp, ships, ranks):
    target = hmp.folder / ("d" * 200) / "ufs: 100%s 'é'" / ("n" * 252 + ".h5")
    target.parent.mkdir(parents=True)
    hmp("track", "ships.csv", *MODEL, "-o", target, ranks=ranks)
    assert list(target.parent.iterdir()) == [target]
    assert hmp.table(target, "tracks") == hmp.table(ships, "tracks")


@pytest.mark.parametrize(
    ("target", "cause", "ranks"),
    [("folder", "folder", 1), ("pipe", "not a regular file", 2), ("missing/out.h5", "No such file", 2)],
)
def test_a_target_that_cannot_be_a_file_is_refused(hmp, ships, target, cause, ranks):
    (hmp.folder / "folder").mkdir()
    os.mkfifo(hmp.folder / "pipe")
    assert cause in hmp.refusal("track", "ships.csv", *MODEL, "-o", target, ranks=ranks)
    assert cause in hmp.refusal("export", ships, "tracks", "-o", target)
    assert (hmp.folder / "pipe").is_fifo()


def on_a_small_disk(hmp, mount_options, script, ranks):
    """Runs a shell script, in which "$@" tracks into disk/out.h5, with a private file system on `disk`."""
    job = ("track", "ships.csv", *MODEL, "-o", "disk/out.h5")
    return hmp.with_own_disk("disk", mount_options, script, *job, ranks=ranks)


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_unwritable_folder_is_refused(hmp, ships, ranks):
    done = on_a_small_disk(hmp, "ro", '"$@"', ranks)
    assert done.returncode == 2
    assert done.stderr.count("disk/out.h5: cannot write: Read-only file system") == 1


@pytest.mark.parametrize(("size", "ranks"), [("4k", 1), ("64k", 1), ("300k", 2)])
def test_a_full_disk_leaves_the_older_file(hmp, ships, size, ranks):
    script = 'echo older > disk/out.h5; "$@"; echo $? $(ls -A disk) $(cat disk/out.h5)'
    done = on_a_small_disk(hmp, f"size={size}", script, ranks)
    assert done.stdout.splitlines()[-1] == "1 out.h5 older"
    assert done.stderr.count("disk/out.h5: cannot write: No space left on device") == 1
    assert "HDF5" not in done.stderr


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def test_a_failed_run_leaves_the_folder_as_it_was(hmp, ships):
    hmp.write("bad.csv", "agent,time,x,y\n")
    hmp.write("older.csv", "older")
    before = contents(hmp.folder)
    hmp.refusal("track", "bad.csv", "-o", ships, ranks=2)
    assert "too large" in hmp("track", "ships.csv", *MODEL, "-o", ships, status=1, preexec_fn=limit_file_size).stderr
    hmp("export", ships, "tracks", "-o", "older.csv", status=1, preexec_fn=limit_file_size)
    hmp.refusal("export", ships, "tracks", "-o", "older.csv", "--agent", "nobody")
    assert "overwrite" in hmp.refusal("export", ships, "tracks", "-o", "./ships.h5")
    assert contents(hmp.folder) == before


def test_a_write_that_fails_on_one_rank_ends_them_all(hmp, ships):
    # The limit leaves room for MPI's shared memory, and the many states take the result past it.
    limit = '[ "$PMIX_RANK" = 0 ] || ulimit -f 16000; trap "" XFSZ'
    program = hmp.program
    hmp.program = hmp.write("limited", f'#!/bin/sh\n{limit}\nexec "{program}" "$@"\n')
    hmp.program.chmod(0o755)
    before = contents(hmp.folder)
    done = hmp("track", "ships.csv", *MODEL, "--step", "0.02", "--parts", "3", "-o", ships, ranks=2, status=1)
    assert done.stderr.count("ships.h5: cannot write") == 1
    assert contents(hmp.folder) == before


def test_export_writes_a_file_as_it_prints(hmp, ships):
    assert hmp("export", ships, "tracks", "-o", "tracks.csv").stdout == ""
    assert (hmp.folder / "tracks.csv").read_text() == hmp("export", ships, "tracks").stdout


@pytest.mark.parametrize("arguments", [("export", "ships.h5", "tracks"), ("show", "ships.h5")])
def test_output_is_printed_once_and_its_loss_is_noticed(hmp, ships, arguments):
    assert hmp(*arguments, ranks=2).stdout == hmp(*arguments).stdout
    with ships.open() as read_only:
        assert "write" in hmp(*arguments, stdout=read_only, status=1).stderr


@pytest.mark.parametrize("table", ["tracks", "residuals"])
def test_export_selects_by_agent_and_time(hmp, ships, table):
    rows = export(hmp, ships, table, "--agent", "007", "--from", f"{TIMES[3]}Z", "--to", "2016-01-12T14:25:01+01:00")
    assert [(row["agent"], row["time"]) for row in rows] == [("007", f"{time}Z") for time in TIMES[3:6]]
    assert hmp("export", ships, table, "--from", "2020-01-01").stdout.count("\n") == 1


def test_a_printed_time_can_be_given_back(hmp):
    milliseconds = [str(1452603731000 + 250 * step) for step in range(4)]
    track_agents(hmp, ["a"], milliseconds)
    assert [row["time"] for row in export(hmp, "plain.h5", "tracks", "--from", milliseconds[2])] == milliseconds[2:]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trucks"], r'no table "trucks".*tracks'),
        ([], "name one of its tables.*tracks"),
        (["tracks", "--agent", "7"], 'no agent "7"'),
        (["run", "--agent", "007"], "run has no agent"),
        (["agents", "--to", "5"], "agents has no time"),
        (["tracks", "--from", "soon"], "--from must be a time"),
        (["tracks", "--from", "2", "--to", "1"], "later than"),
    ],
)
def test_export_explains_a_bad_request(hmp, ships, arguments, cause):
    assert re.search(cause, hmp.refusal("export", ships, *arguments))


def test_formulas_are_escaped_unless_raw(hmp):
    plain, formulas = {"-369.36", "<5", ">=7.5", "12+", "0-3_days", 'a,"b"'}, {"=1+1", "@x", "-a"}
    track_agents(hmp, sorted(plain | formulas))
    assert {row["agent"] for row in export(hmp, "plain.h5", "tracks")} == plain | {f"'{name}" for name in formulas}
    assert {row["agent"] for row in export(hmp, "plain.h5", "tracks", "--raw")} == plain | formulas


def test_show_sums_up_a_result(hmp, ships):
    shown = hmp("show", ships).stdout
    assert re.search(r"^command +.*track ships.csv", shown, re.MULTILINE)
    assert re.search(r"^status +\w+, exact", shown, re.MULTILINE)
    assert re.search(r"^model +.*constant_velocity", shown, re.MULTILINE)
    assert re.search(r"^tracks +60 rows: agent, time, longitude, latitude", shown, re.MULTILINE)
    assert re.search(r"^ +ships.csv +position +60 ", shown, re.MULTILINE)
    assert f"{TIMES[4]}Z" in shown
    assert f"{TIMES[5]}Z" not in shown


def test_show_keeps_control_characters_from_the_terminal(hmp):
    track_agents(hmp, ["a\x1b[2J\x9bb"])
    shown = hmp("show", "plain.h5").stdout
    assert r"a\x1b[2J\x9bb" in shown
    assert shown.replace("\n", "").isprintable()


def test_a_table_with_no_rows_is_shown_and_exported(hmp, ships):
    with h5py.File(ships, "r+") as result:
        result.create_group("nothing").create_dataset("x", (0,), "f8")
    assert hmp("export", ships, "nothing").stdout == "x\n"
    assert re.search(r"nothing +0 rows: x", hmp("show", ships).stdout)


def test_a_compressed_copy_is_read(hmp, ships):
    with h5py.File(ships) as result, h5py.File(hmp.folder / "copy.h5", "w") as copy:
        copy.attrs.update(result.attrs)
        copy.create_dataset("tracks/var_x", data=result["tracks/var_x"], compression="gzip")
    assert hmp.table("copy.h5", "tracks") == [{"var_x": row["var_x"]} for row in hmp.table(ships, "tracks")]


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def make_foreign(path):
    with h5py.File(path, "w") as other:
        other["tracks/x"] = [1.0]


def make_newer(path):
    with h5py.File(path, "r+") as result:
        result.attrs["format_version"] = 2


def make_ragged(path):
    with h5py.File(path, "r+") as result:
        result["tracks/short"] = [1.0]


def with_table(make):
    def spoil(path):
        with h5py.File(path, "r+") as result:
            make(result.create_group("more"), path.with_suffix(".csv"))

    return spoil


def link_elsewhere(path):
    shutil.copy(path, path.with_name("other.h5"))
    with h5py.File(path, "r+") as result:
        result["more"] = h5py.ExternalLink("other.h5", "tracks")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (Path.unlink, "No such file"),
        (lambda path: path.write_bytes(b""), "not an HDF5 file"),
        (lambda path: shutil.copy(path.with_suffix(".csv"), path), "not an HDF5 file"),
        (cut_short, "cut short"),
        (make_foreign, "not a result of hmp"),
        (make_newer, "use a newer hmp"),
        (make_ragged, "damaged"),
        (link_elsewhere, "damaged"),
        (with_table(lambda table, _: table.create_dataset("x", (2**50,), "f8", chunks=(8,))), "damaged"),
        (with_table(lambda table, _: table.create_dataset("x", (8,), "f8")), "damaged"),
        (with_table(lambda table, other: table.create_dataset("x", (8,), "f8", external=[(other, 0, 64)])), "damaged"),
    ],
)
def test_a_file_that_is_no_result_gets_one_line(hmp, ships, spoil, cause):
    spoil(ships)
    for arguments in (["show", ships], ["export", ships, "tracks"]):
        done = hmp(*arguments, status=2)
        assert done.stdout == ""
        assert re.fullmatch(f"hmp: .*ships.h5: .*{cause}.*\n", done.stderr)
