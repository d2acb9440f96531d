"""Each reader on a small input, a large one and one ten times as large, beside a peer that reads the same file.

usage: readers.py [NAME...]

The figures are CPU seconds, the least of three runs on either side. hmp's are of a whole process, with its start. It
stops at an empty file after the archive, or else for want of memory to solve in. The peers' leave out the start of
Python and the imports. In the case `sorted_rows`, hmp goes on to plan, and pandas sorts by agent and time.
"""

import gzip
import lzma
import os
import subprocess
import sys
import time
import timeit
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

import common

common.use_one_core()

import numpy as np  # noqa: E402 (only once the process is held to one core)
import pandas as pd  # noqa: E402
import yaml  # noqa: E402

SIZES = (100, 100_000, 1_000_000)  # rows, or their like
TRACK = ("track", "--motion", "random_walk", "--noise", "1", "--sd", "1")
RANDOM = np.random.default_rng(1)


def fixes(count):
    """Lines of agent,time,x,y."""
    places = RANDOM.normal(0, 1000, (count, 2)).tolist()
    return [f"ship{i % 50},{i * 0.25},{x:.3f},{y:.3f}" for i, (x, y) in enumerate(places)]


def iso_times(count):
    return np.datetime_as_string(np.datetime64("2020-03-13") + np.arange(count) * np.timedelta64(1, "s")).tolist()


def write(name, lines):
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def only_reading(name):
    Path("empty.csv").touch()
    return [*TRACK, name, "empty.csv"]


def archive(name, lines, header="agent,time,x,y", **options):
    write(name, [header, *lines])
    return only_reading(name), "pandas", lambda: pd.read_csv(name, **options)


def plain(count):
    return archive("plain.csv", fixes(count))


def sorted_rows(count):
    peer = plain(count)[2]
    return [*TRACK, "plain.csv"], "pandas", lambda: peer().sort_values(["agent", "time"])


def wide(count):
    rest = "".join(f",{value:.2f}" for value in RANDOM.normal(0, 100, 96))
    header = "agent,time,x,y" + "".join(f",c{i}" for i in range(96))
    return archive("wide.csv", [line + rest for line in fixes(count // 5)], header, usecols=range(4))


def quoted(count):
    return archive("quoted.csv", ['"' + line.replace(",", '","') + '"' for line in fixes(count)])


def commas(count):
    lines = [line.replace(",", ";").replace(".", ",") for line in fixes(count)]
    return archive("commas.csv", lines, "agent;time;x;y", sep=";", decimal=",")


def spaces(count):
    return archive("spaces.txt", [line.replace(",", "  ") for line in fixes(count)], "agent time x y", sep=r"\s+")


def dated(count, spell, form):
    lines = [f"ship{i % 50},{spell(moment)},{i % 977}.5,{i % 991}.25" for i, moment in enumerate(iso_times(count))]
    return archive("dated.csv", lines, parse_dates=["time"], date_format=form)


def iso(count):
    return dated(count, lambda moment: moment + "Z", "ISO8601")


def dmy(count):
    return dated(count, lambda t: f"{t[8:10]}/{t[5:7]}/{t[:4]} {t[11:]}", "%d/%m/%Y %H:%M:%S")


def packed(count, ending, pack):
    name = "plain.csv" + ending
    plain(count)
    pack(Path("plain.csv").read_bytes(), name)
    return only_reading(name), "pandas", lambda: pd.read_csv(name)


def gz(count):
    return packed(count, ".gz", lambda text, name: Path(name).write_bytes(gzip.compress(text, 1)))


def xz(count):
    return packed(count, ".xz", lambda text, name: Path(name).write_bytes(lzma.compress(text, preset=0)))


def zipped(count):
    def pack(text, name):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
            file.writestr("plain.csv", text)

    return packed(count, ".zip", pack)


def zst(count):
    peer = plain(count)[2]
    subprocess.run(["zstd", "-qf", "plain.csv"], check=True)
    return only_reading("plain.csv.zst"), "pandas, unpacked", peer


def gpx(count):
    points = [
        f'<trkpt lat="{50 + i * 1e-6:.7f}" lon="{i * 1e-6:.7f}"><ele>12.5</ele><time>{moment}Z</time></trkpt>'
        for i, moment in enumerate(iso_times(count // 5))
    ]
    name = write("walk.gpx", ["<gpx><trk><trkseg>", *points, "</trkseg></trk></gpx>"])
    return only_reading(name), "ElementTree", lambda: ET.parse(name)


def split_numbers(name):
    return lambda: np.array(Path(name).read_text().split()[1:], dtype=float)


def uai(count):
    count //= 5
    tables = ["4 " + " ".join(f"{weight:.6f}" for weight in row) for row in RANDOM.random((count - 1, 4)).tolist()]
    scopes = [f"2 {i} {i + 1}" for i in range(count - 1)]
    name = write("chain.uai", ["MARKOV", str(count), "2 " * count, str(count - 1), *scopes, *tables])
    return ["infer", name, "--method", "bp"], "numpy's bare numbers", split_numbers(name)


def bif(count):
    import pyagrum  # noqa: PLC0415 (only this needs it)

    count, states, row = max(count // 500, 2), [f"s{i}" for i in range(16)], ", ".join(["0.0625"] * 16)
    lines = ["network chain {}"]
    lines += [f"variable v{i} {{ type discrete [16] {{{', '.join(states)}}}; }}" for i in range(count)]
    lines.append(f"probability (v0) {{ table {row}; }}")
    rows = "\n".join(f"({state}) {row};" for state in states)
    name = write("chain.bif", lines + [f"probability (v{i} | v{i - 1}) {{ {rows} }}" for i in range(1, count)])
    return ["infer", name, "--method", "bp"], "pyAgrum", lambda: pyagrum.loadBN(name)


def g2o(count):
    import gtsam  # noqa: PLC0415 (only this needs it)

    count //= 10
    vertices = [f"VERTEX_SE2 {i} {i}.012345 0.054321 0.001234" for i in range(count)]
    edges = [f"EDGE_SE2 {i} {i + 1} 1.001234 0.004321 0.000123 500 0 0 500 0 5000" for i in range(count - 1)]
    name = write("line.g2o", vertices + edges)
    return ["infer", name], "GTSAM", lambda: gtsam.readG2o(name)


def series(count):
    level = "level: {first: flat, mean: level(t-1), sd: 1}"
    write("level.yaml", [f"each_step: {{{level}, volume: {{mean: level, sd: 1}}, rain: {{states: [wet, dry]}}}}"])
    rows = [f"{value:.3f},{'wet' if value > 0 else 'dry'}" for value in RANDOM.normal(0, 100, count).tolist()]
    name = write("series.csv", ["volume,rain", *rows])
    return ["infer", "level.yaml", "--data", name], "pandas", lambda: pd.read_csv(name)


def model(count):
    states = round((count / 4) ** 0.5)
    row = f"    - [{', '.join([f'{1 / states:.9f}'] * states)}]"
    head = ["each_step:", "  s:", f"    states: {states}", "    first: flat", "    given: s(t-1)", "    table:"]
    name = write("model.yaml", [*head, *[row] * states, "ahead: 2"])
    return ["infer", name], "PyYAML in C", lambda: yaml.load(Path(name).read_text(), yaml.CBaseLoader)


ARCHIVES = (plain, sorted_rows, wide, quoted, commas, spaces, iso, dmy, gz, zipped, xz, zst, gpx)
CASES = (*ARCHIVES, uai, bif, g2o, series, model)


def read_with_hmp(arguments):
    """The CPU seconds and the peak megabytes."""
    words = ["/usr/bin/time", "-f", "%M", common.PROGRAM, *arguments, "--memory", "1", "--quiet", "-o", "out.h5"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read()
        usage = os.wait4(process.pid, 0)[2]
    assert "(--memory)" in said or "empty.csv is empty" in said, said
    return usage.ru_utime + usage.ru_stime, int(said.split()[-1]) / 1000


def measure(case):
    figures = []
    for size in SIZES:
        arguments, peer_name, peer = case(size)
        seconds, megabytes = min(read_with_hmp(arguments) for _ in range(3))
        peer_seconds = min(timeit.repeat(peer, timer=time.process_time, number=1, repeat=3))
        common.show(f"{case.__name__}, {size:,}", seconds, "s", (peer_name, peer_seconds))
        figures.append((seconds, megabytes))
    common.show("  at ten times the size: time", figures[-1][0] / figures[-2][0], "x")
    common.show("  and memory", figures[-1][1] / figures[-2][1], "x")


if __name__ == "__main__":
    with common.scratch_folder():
        for each in CASES:
            if each.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                measure(each)
