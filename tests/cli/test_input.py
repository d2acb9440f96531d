"""Archives give the same result however they are packed, and on any number of ranks; so do their faults."""

import bz2
import gzip
import lzma
import random
import tarfile
import zipfile

import h5py
import pytest

MODEL = ["--motion", "random_walk", "--noise", "1", "--sd", "1"]
HEADER = "agent,time,x,y,note\n"


def rows(count, note=lambda _: ""):
    draw = random.Random(1)
    return [f"a{i % 7},{i},{draw.uniform(-9, 9):.3f},{draw.uniform(-9, 9):.3f},{note(i)}\n" for i in range(count)]


def read(hmp, name, *arguments, **options):
    """The tracks, and the line of each observation."""
    hmp("track", name, *MODEL, *arguments, "-o", "result.h5", **options)
    lines = sorted((int(row["line"]), row["agent"], row["time"]) for row in hmp.table("result.h5", "residuals"))
    return hmp("export", "result.h5", "tracks").stdout, lines


def refusal(hmp, name, **options):
    return hmp.refusal("track", name, *MODEL, "-o", "result.h5", **options)


def test_packed_files_read_as_plain_ones(hmp):
    text = (HEADER + "".join(rows(50))).encode()
    plain = hmp.write("fixes.csv", text)
    expected = read(hmp, plain)
    with zipfile.ZipFile(hmp.folder / "fixes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._fixes.csv", b"\0\5")
        archive.writestr("day/fixes.csv", text)
    with tarfile.open(hmp.folder / "fixes.tgz", "w:gz") as archive:
        archive.add(plain, "fixes.csv")
    hmp.write("fixes.gz", gzip.compress(text[:99]) + gzip.compress(text[99:]))
    hmp.write("fixes.bz2", bz2.compress(text))
    hmp.write("fixes.xz", lzma.compress(text))
    for extension in ["zip", "tgz", "gz", "bz2", "xz"]:
        assert read(hmp, f"fixes.{extension}") == expected
    assert read(hmp, "/dev/stdin", input=text.decode()) == expected


@pytest.mark.parametrize("name", ["fixes.csv", "fixes.tar"])
def test_a_wrong_gzip_checksum_is_refused(hmp, name):
    plain = hmp.write("fixes.csv", HEADER + "".join(rows(300, lambda _: "n" * 999)))
    with tarfile.open(hmp.folder / "fixes.tar", "w") as archive:
        archive.add(plain, "fixes.csv")
    stored = gzip.compress((hmp.folder / name).read_bytes() + bytes(10**6 if "tar" in name else 0), compresslevel=0)
    assert "damaged" in refusal(hmp, hmp.write("changed.gz", stored.replace(b"nnn", b"non", 1)))


def test_files_that_cannot_be_read_whole_are_refused(hmp):
    text = HEADER + "".join(rows(50))
    with zipfile.ZipFile(hmp.folder / "two.zip", "w") as archive:
        archive.writestr("monday.csv", text)
        archive.writestr("tuesday.csv", text)
    assert "holds several files" in refusal(hmp, "two.zip")
    assert "save it as CSV in UTF-8" in refusal(hmp, hmp.write("wide.csv", text.encode("utf-16")))
    assert "No such file" in refusal(hmp, "absent.csv", ranks=2)
    long = gzip.compress((HEADER + "".join(rows(3000, lambda _: "n" * 999))).encode())
    assert "cut short" in refusal(hmp, hmp.write("cut.csv.gz", long[:-500]), ranks=2)


@pytest.mark.parametrize(("name", "ranks"), [("fixes.csv", 2), ("fixes.csv", 5), ("fixes.csv.gz", 3)])
def test_quoted_lines_that_look_like_rows_stay_in_their_field(hmp, name, ranks):
    # One note is longer than a rank's slice, and the file is longer than the first block that is dealt.
    repeats = [40000 if i == 150 else 100 + i for i in range(300)]
    text = HEADER + "".join(
        rows(
            300,
            lambda i: '"' + 'ghost,1,2,3,""\n' * repeats[i] + '"' if i % 3 == 0 else "5'11\"",
        )
    )
    text += "".join(f"b,{i},0,0,{'n' * 999}\n" for i in range(300))
    expected = read(hmp, hmp.write("one.csv", text))
    starts = [n for n, line in enumerate(text.splitlines(), 1) if n > 1 and line[0] in "ab"]
    assert [line for line, _, _ in expected[1]] == starts
    hmp.write(name, gzip.compress(text.encode()) if name.endswith(".gz") else text)
    assert read(hmp, name, ranks=ranks) == expected


def test_a_heading_may_give_a_unit_or_a_hemisphere(hmp):
    text = "time (in hours),Lat (S),Lon (°W)\n1,33,70\n"
    hmp("track", hmp.write("chile.csv", text))
    [row] = hmp.table("chile.h5", "residuals")
    assert (row["time"], row["latitude"], row["longitude"]) == ("3600", "-33", "-70")
    assert '"-70" has a sign' in refusal(hmp, hmp.write("chile.csv", text.replace("70", "-70")))


@pytest.mark.parametrize(
    ("header", "column"),
    [("Time (CST),x,y", "time=1"), ("t [CST],x,y", "time=1"), ("t,x (deg),y", "x=2"), ("t,x,y (NM)", "y=3")],
)
def test_a_doubtful_remark_in_a_heading_is_asked_about(hmp, header, column):
    fixes = hmp.write("fixes.csv", header + "\n2020-01-01 10:00,5,50\n")
    assert f"--columns {column}" in refusal(hmp, fixes)
    hmp("track", fixes, "--columns", column)


def test_ranks_may_outnumber_rows(hmp):
    hmp.write("buoy.csv", "time,x,y\n1,2,3")
    assert read(hmp, "buoy.csv", ranks=4)[1] == [(2, "buoy", "1")]


def test_the_last_rank_settles_the_dates_and_the_decimal_mark_for_all(hmp):
    early = "".join(f"a\t03/04/2020 00:{minute:02}\t1,250\t0\n" for minute in range(60))
    hmp.write("dates.csv", "agent\ttime\tx\ty\n" + early + "b\t04/13/2020\t1,5\t0\n")
    assert read(hmp, "dates.csv", ranks=3)[1][0] == (2, "a", "2020-03-04T00:00:00Z")
    assert float(hmp.table("result.h5", "tracks")[0]["x"]) == pytest.approx(1.25)

    hmp.write("dates.csv", "agent\ttime\tx\ty\n" + early)
    assert "--decimal" in refusal(hmp, "dates.csv", ranks=3)
    assert "--dates" in hmp.refusal("track", "dates.csv", "--decimal", "comma", ranks=3)
    assert read(hmp, "dates.csv", "--decimal", "comma", "--dates", "dmy")[1][0] == (
        2,
        "a",
        "2020-04-03T00:00:00Z",
    )


@pytest.mark.parametrize("name", ["bad.csv", "bad.csv.gz"])
def test_the_first_fault_is_reported_once(hmp, name):
    lines = rows(3000, lambda _: "n" * 999)
    for i in range(1500, 3000, 50):
        lines[i] = "a,1,2,north,\n"
    text = (HEADER + "".join(lines)).encode()
    hmp.write(name, gzip.compress(text) if name.endswith(".gz") else text)
    for ranks in [1, 4]:
        assert f'{name}, line 1502, column 4 (y): "north" is not a number' in refusal(hmp, name, ranks=ranks)
    assert not (hmp.folder / "result.h5").exists()


@pytest.mark.parametrize(("agents", "steps", "by_time"), [(2, 9000, False), (10007, 2, True)])
def test_several_agents_under_an_unknown_heading_are_found_anywhere_in_the_file(hmp, agents, steps, by_time):
    rows = [(t, a) for a in range(agents) for t in range(steps)]
    lines = [f"{t % 7},v{a},{t},{a * 7919 % 1009 + t / 9},0" for t, a in (sorted(rows) if by_time else rows)]
    hmp.write("herd.csv", "\n".join(["sats,Tier,time,x,y", *lines]))
    refusal = hmp.refusal("track", "herd.csv", ranks=3 if by_time else 1)
    assert "line 1, column 2 (Tier): the fixes look like those of several agents" in refusal


def test_agents_that_roam_one_place_are_found_by_the_order_of_their_rows(hmp):
    places = random.Random(1)
    lines = [f"{name},{2 * t + (name == 'b')},{places.random()},0" for name in "ab" for t in range(100)]
    hmp.write("pen.csv", "\n".join(["Tier,time,x,y", *lines]))
    assert "column 1 (Tier): the fixes look like" in hmp.refusal("track", "pen.csv")


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("shift", lambda i: (i + 5000 * (i // 50), i + 5000 * (i // 50), i // 50)),  # it travels on in each pause
        ("satellites", lambda i: (i // 2, i, 7 + i * i % 5)),
        ("dBm", lambda i: (i // 2, i, random.Random(i).randrange(-80, -60))),
    ],
)
def test_one_agents_log_is_not_taken_for_several(hmp, heading, row):
    hmp.write("log.csv", f"time,x,{heading},y\n" + "".join(",".join(map(str, row(i))) + ",0\n" for i in range(200)))
    hmp("track", "log.csv")
    assert len(hmp.table("log.h5", "agents")) == 1


def test_the_z_of_a_vector_is_no_time_zone(hmp):
    hmp("track", hmp.write("arm.csv", "time,x,y,tx,ty,tz\n2021-05-03T10:00:00,0,0,1,1,2\n"))
    assert hmp.table("arm.h5", "tracks")[0]["time"] == "2021-05-03T10:00:00Z"


@pytest.mark.parametrize(("name", "ranks"), [("ZOË", 3), ("Zoë.", 1)])
def test_names_that_are_nearly_one_are_asked_about(hmp, name, ranks):
    hmp.write("a.csv", "agent,time,x,y\nZoë,0,0,0\nZoe,0,0,0\nann,0,0,0\n")
    hmp.write("b.csv", f"agent,time,x,y\nann,1,0,0\n{name},1,0,0\n")
    refusal = hmp.refusal("track", "a.csv", "b.csv", ranks=ranks)
    assert all(place in refusal for place in ('"Zoë" in a.csv, line 2', f'"{name}" in b.csv, line 3'))
    hmp("track", "a.csv", "b.csv", "--columns", "agent=agent", "-o", "out.h5")
    assert len(hmp.table("out.h5", "agents")) == 4


def test_similar_names_are_found_among_rows_on_disk_unless_both_are_listed_as_agents(hmp):
    hmp.write("fixes.csv", HEADER + "".join(rows(20000)) + "A3,20000,0,0,\n")
    refusal = hmp.refusal("track", "fixes.csv", *MODEL, "--lag", "5")
    assert '"A3" in fixes.csv, line 20002 and "a3" in fixes.csv, line 5 differ' in refusal
    hmp.write("agents.csv", "agent,time,x,y,sd\na3,0,0,0,9\nA3,0,0,0,9\n")
    hmp.write("job.yaml", "agents: agents.csv\nobservations: {sensor: position, file: fixes.csv}")
    hmp("track", "job.yaml", *MODEL)
    assert len(hmp.table("job.h5", "agents")) == 8


def test_an_accent_is_the_same_however_it_is_stored(hmp):
    hmp.write("a.csv", "agent,time,x,y\nZoë,0,0,0\nZoe\u0308,1,0,0\n")
    hmp.write("Zoe\u0308.csv", "time,x,y\n2,0,0\n")
    hmp("track", "a.csv", "Zoe\u0308.csv", *MODEL, "-o", "out.h5")
    assert [row["agent"] for row in hmp.table("out.h5", "tracks")] == ["Zoë"] * 3


def test_local_times_are_in_the_stated_zone_in_every_file(hmp):
    hmp.write("fixes.csv", "agent,time,x,y\nAnn,2020-03-08 01:00,0,0\nAnn,2020-03-08 03:00,0,0\n")
    hmp.write("truth.csv", "agent,time,x,y\nAnn,2020-03-08 01:30,0,0\n")
    hmp("track", "fixes.csv", *MODEL, "--at", "truth.csv", "--timezone", "America/Chicago")
    assert [row["time"][11:16] for row in hmp.table("fixes.h5", "tracks")] == ["07:00", "07:30", "08:00"]
    assert "overall,,1," in hmp("score", "fixes.h5", "--truth", "truth.csv", "--timezone", "US/Central").stdout
    hmp.write("slip.csv", "agent,time,x,y\nAnn,2020-03-08 07:00,0,0\nANN,2020-03-08 08:00,0,0\n")
    assert '"ANN" in slip.csv, line 3' in hmp.refusal("score", "fixes.h5", "--truth", "slip.csv")


@pytest.mark.parametrize(("option", "value"), [("--dates", "iso"), ("--decimal", "dot"), ("--timezone", "CST")])
def test_a_hint_must_make_sense(hmp, option, value):
    assert f"{option} must be" in hmp.refusal("track", hmp.write("a.csv", HEADER), option, value)


def test_a_count_of_days_beside_dates_is_asked_about(hmp):
    hmp.write("fixes.csv", "time,x,y\n2020-03-14 15:00,0,0\n")
    hmp.write("at.csv", "time\n43904.625\n")
    hmp.write("job.yaml", "at: at.csv\nobservations: {sensor: position, file: fixes.csv}")
    assert "at.csv, line 2, column 1 (time): the times look like a spreadsheet's" in hmp.refusal("track", "job.yaml")


def test_a_file_name_that_is_not_utf8_is_escaped_in_the_result(hmp):
    hmp("track", hmp.write("caf\udce9.csv", "time,x,y\n0,1,2\n").name, "-o", "out.h5")
    assert [row["agent"] for row in hmp.table("out.h5", "agents")] == ["caf%E9"]
    assert b"caf\xe9" not in (hmp.folder / "out.h5").read_bytes()


def test_a_workbook_is_named_as_such(hmp):
    with zipfile.ZipFile(hmp.folder / "fixes.xlsx", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
    assert "it is a spreadsheet's workbook" in hmp.refusal("track", "fixes.xlsx")


def test_a_gpx_file_with_one_track_is_a_file_of_one_agent(hmp):
    walk = '<gpx><trk><trkpt lat="1" lon="2"><time>2020-01-01T00:00:00Z</time></trkpt></trk></gpx>'
    hmp.write("ann/walk.gpx", walk)
    hmp.write("bob/walk.gpx", walk)
    assert 'would both be the agent "walk"' in hmp.refusal("track", "ann/walk.gpx", "bob/walk.gpx")
    hmp.write("job.yaml", "observations: {sensor: Position, file: ann/walk.gpx, agent: ann}")
    hmp("track", "job.yaml", "-o", "out.h5")
    assert [row["agent"] for row in hmp.table("out.h5", "agents")] == ["ann"]


def test_a_wish_for_the_agent_counts_however_it_is_spelt(hmp):
    def agents(*arguments):
        hmp("track", *arguments, "-o", "out.h5")
        return sorted(row["agent"] for row in hmp.table("out.h5", "agents"))

    hmp.write("ann/walk.csv", "time,x,y\n0,0,0\n")
    hmp.write("bob/walk.csv", "time,x,y\n1,1,1\n")
    assert agents("ann/walk.csv", "bob/walk.csv", "--columns", "Agent = None") == ["walk"]
    hmp.write("two.csv", "who,time,x,y\nann,0,0,0\nAnn,1,1,1\n")
    assert agents("two.csv", "--columns", "Agent = who") == ["Ann", "ann"]


def test_a_list_may_have_spaces_and_quotes_around_its_paths(hmp):
    for name in "ab":
        hmp.write(f"{name} 1.csv", "time,x,y\n0,1,2\n")
    hmp.write("list.txt", '\ufeff a 1.csv \r\n"b 1.csv"\r\n  # c.csv\r\n')
    hmp("batch", "--list", "list.txt", "-o", "out")
    assert len(list((hmp.folder / "out").rglob("* 1*.h5"))) == 2


LEVEL = "each_step: {level: {first: flat, mean: level(t-1), sd: 1}, volume: {mean: level\u00a0+\u00a00, sd: 1}}"


def levels(hmp, data):
    hmp.write("level.yaml", LEVEL)
    hmp("infer", "level.yaml", "--data", data, "-o", "out.h5")
    return hmp.table("out.h5", "estimates")


def test_a_series_may_have_capitals_and_units_or_be_packed_as_netcdf_packs_it(hmp):
    plain = levels(hmp, hmp.write("plain.csv", "volume\n10.5\nNA\n12\n"))
    assert levels(hmp, hmp.write("typed.csv", "STEP,Volume\n-,-\n1,10.5\n3,12\n")) == plain
    with h5py.File(hmp.folder / "packed.nc", "w") as file:
        file["volume"] = [1, -99, 4]
        file["volume"].attrs.update(scale_factor=[0.5], add_offset=10, missing_value=-99)
    assert levels(hmp, "packed.nc") == plain


@pytest.mark.parametrize("line", ["", '""', "-"])
def test_a_blank_first_line_of_a_series_is_asked_about(hmp, line):
    hmp.write("level.yaml", LEVEL)
    hmp.write("days.csv", f"volume\n{line}\n12\n")
    assert "line 2: this line could be a step" in hmp.refusal("infer", "level.yaml", "--data", "days.csv")


def test_a_last_row_of_totals_is_no_sequence(hmp):
    hmp.write("model.yaml", "each_step: {level: {mean: 0, sd: 1}}")
    hmp.write("data.csv", "sequence,level\na,1\nb,2\nTotal,3\n")
    assert "line 4, column 1 (sequence): the last row" in hmp.refusal("infer", "model.yaml", "--data", "data.csv")


def test_a_no_break_space_in_yaml_is_named(hmp):
    hmp.write("job.yaml", "step: 1\nagents:\u00a0agents.csv\nahead: 2\n")
    assert "no-break space" in hmp.refusal("track", "job.yaml")


def test_a_file_with_no_header_needs_positions(hmp):
    hmp.write("walk.txt", "780.0\t1.0\t8.46\t3.59\n790.0\t1.0\t9.57\t3.79\n")
    assert "--columns" in refusal(hmp, "walk.txt")
    assert read(hmp, "walk.txt", "--columns", "time=1,agent=2,x=3,y=4")[1] == [
        (1, "1.0", "780"),
        (2, "1.0", "790"),
    ]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("ais/SolentAIS_20160112_130211.csv", "agent = MMSI, time = Time"),
        (
            "ais/NYHarbor_2020_06_30_first_hour.csv",
            "time = BaseDateTime, longitude = LON",
        ),
        ("adsb/OpenSky_Plane_States.csv", "agent = icao24, time = lastposupdate"),
        (
            "animal/fishers.csv.gz",
            "agent = individual-local-identifier, time = timestamp",
        ),
        ("animal/160941-Locations.csv", "agent = DeployID, time = Date"),
        ("animal/SnowPetrelExample.csv", "dates are day first"),
    ],
)
def test_real_archives_need_no_options(hmp, data, name, note):
    assert note in hmp("track", data / name, *MODEL, "-o", "result.h5").stderr


def test_a_barcode_belongs_to_one_subject(hmp):
    hmp.write("run/Barcodes.dat", "subject,barcode\n1,6\n2,7\n6,7\n")
    hmp.write("run/Landmark_Groundtruth.dat", "6 0 0\n")
    hmp.write("run/Robot1_Odometry.dat", "0 1 0\n1 1 0\n")
    hmp.write("run/Robot1_Measurement.dat", "0 7 1 0\n")
    assert "Barcodes.dat, line 4: line 3 gives this barcode to another subject" in hmp.refusal("track", "run")


def tie_index_in_a_loop(path):
    """Makes the index of a dataset's chunks its own child, which HDF5 1.10 follows until its stack is full."""
    content = bytearray(path.read_bytes())
    node = content.index(b"TREE\x01\x00")
    content[node + 5] = 1  # its level
    content[node + 48 : node + 56] = node.to_bytes(8, "little")
    path.write_bytes(content)


def test_a_file_that_crashes_hdf5_is_refused(hmp):
    with h5py.File(hmp.folder / "graph.h5", "w") as file:
        file.attrs["hmp_graph"] = 1
        file.create_dataset("states", data=[2, 2], chunks=(2,))
        file.create_group("factors")
    with h5py.File(hmp.folder / "data.h5", "w") as file:
        file.create_dataset("level", data=[1.0, 2.0], chunks=(2,))
    tie_index_in_a_loop(hmp.folder / "graph.h5")
    tie_index_in_a_loop(hmp.folder / "data.h5")
    hmp.write("model.yaml", "each_step: {level: {mean: 0, sd: 1}}")
    assert "graph.h5: the file is damaged" in hmp.refusal("infer", "graph.h5", ranks=2)
    assert "data.h5: the file is damaged" in hmp.refusal("infer", "model.yaml", "--data", "data.h5")
    hmp.write("coin.uai", "MARKOV 1 2 0")
    done = hmp("batch", "graph.h5", "coin.uai", "--large", "1", "-o", "out", status=3)
    assert "graph.h5: the file is damaged" in done.stderr
    assert (hmp.folder / "out" / "coin.h5").exists()


def test_a_gap_in_odometry_is_never_passed_over_in_silence(hmp):
    hmp.write("job.yaml", "observations: {sensor: odometry, file: steps.csv, agent: r}")
    hmp.write("steps.csv", "time,distance,turn\n0,0,0\n1,1,0\n2,,\n3,1,0\n")
    assert "skipped 1 row with no reading" in hmp("track", "job.yaml").stderr
    hmp.write("steps.csv", "time,distance,turn\n0,0,0\n1,1,0\n2,1,\n3,1,0\n")
    assert "steps.csv, line 4: a step of odometry needs both" in hmp.refusal("track", "job.yaml", ranks=2)
