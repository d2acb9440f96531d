"""Small stand-ins for the files that the manual's commands name, such as ships.csv and asia.bif."""

import gzip
import shutil

import h5py
import numpy as np
import test_robots as robots
from conftest import ROOT
from test_detections import detections
from test_robots import lines

SHIPS = {"235031617": (-1.11, 50.79), "232004800": (-1.12, 50.80)}


def ships(month="01"):
    random = np.random.default_rng(0)
    rows = [
        (name, f"2016-{month}-12T{13 + step // 60}:{step % 60:02}:00", *(start + step * np.array([2e-4, 1e-4]) + noise))
        for name, start in SHIPS.items()
        for step, noise in enumerate(random.normal(0, 2e-5, (70, 2)))
    ]
    return lines(rows, "MMSI,BaseDateTime,LON,LAT\n")


def chain(states):
    """A Bayesian network in which each variable depends on the one before, as BIF and as Hugin's text."""
    bif, net, parent = "network chain {}\n", "net {}\n", None
    for name, labels in states.items():
        rows = np.random.default_rng(0).dirichlet([5] * len(labels), len(states[parent]) if parent else 1)
        rows = [" ".join(map(str, row)) for row in rows]
        given = f"{name} | {parent}" if parent else name
        heads = [f"({label})" for label in states[parent]] if parent else ["table"]
        body = "".join(f"{head} {row};\n" for head, row in zip(heads, rows, strict=True))
        bif += f"variable {name} {{ type discrete [ {len(labels)} ] {{ {', '.join(labels)} }}; }}\n"
        bif += f"probability ( {given} ) {{\n{body}}}\n"
        quoted = " ".join(f'"{label}"' for label in labels)
        net += f"node {name} {{ states = ({quoted}); }}\npotential ({given}) {{ data = ({' '.join(rows)}); }}\n"
        parent = name
    return bif, net


def write_tracks(hmp):
    for name in "ships.csv", "2020/ships.csv", "inbox/ships.csv":
        hmp.write(name, ships())
    for name, month in ("jan.csv.gz", "01"), ("feb.csv.gz", "02"), ("ais/2016/jan.csv.gz", "01"):
        hmp.write(name, gzip.compress(ships(month).encode()))
    hmp.write("log.txt", lines([("cart", step, "ok", 2.5 * step, step % 3) for step in range(20)], delimiter=" "))
    for name in "job.yaml", "ships.yaml":
        hmp.write(name, "observations:\n- {sensor: position, file: ships.csv, sd: 3}\n")
    points = detections(clutter=0.2)[:100]
    hmp.write("plots.csv", lines(points, "time,x,y\n"))
    hmp.write("det.txt", lines([(scan + 1, -1, x, y, 40, 90, 0.9, -1, -1, -1) for scan, x, y in points]))


def write_robots(hmp):
    team = {1: robots.Robot(1), 2: robots.Robot(2)}
    robots.write_folder(hmp, team)
    (hmp.folder / "run").rename(hmp.folder / "MRCLAM_Dataset6")
    hmp.write("plaza.yaml", robots.manual_job())
    hmp.write("Plaza1_beacons.csv", lines([(n, at.real, at.imag) for n, at in robots.LANDMARKS.items()], "agent,x,y\n"))
    hmp.write("Plaza1_DR.txt", lines([(t, robots.STEP * v, robots.STEP * w) for t, v, w in team[2].odometry()]))
    hmp.write("Plaza1_TD.txt", lines([(t, 2, other, far) for t, other, far, _ in team[2].sightings(robots.LANDMARKS)]))
    hmp.write("intel.g2o", "".join(f"EDGE_SE2 {i} {(i + 1) % 4} 1 0 1.57 100 0 0 100 0 100\n" for i in range(4)))


def write_models(hmp):
    for model in (ROOT / "jobs/examples").glob("*.yaml"):
        shutil.copy(model, hmp.folder)
    hmp.write("asia.bif", chain({name: ["yes", "no"] for name in ("smoke", "tub", "lung", "xray")})[0])
    bif, net = chain({"HR": ["LOW", "HIGH"], "HRBP": ["LOW", "NORMAL", "HIGH"]})
    hmp.write("alarm.bif", bif)
    hmp.write("alarm.net", net)
    hmp.write("pedigree.uai", "MARKOV\n2\n2 2\n1\n2 0 1\n4\n1 2 3 4\n")
    hmp.write("pedigree.uai.evid", "1 0 1\n")
    hmp.write("days.csv", "umbrella\nyes\nyes\nno\n")
    hmp.write("quotes.csv", "quote\n10.1\n9.9\n13\n12.7\n")
    random = np.random.default_rng(0)
    volumes = 1000 + np.cumsum(random.normal(0, 60, (4, 60)), axis=1) + random.normal(0, 100, (4, 60))
    hmp.write("nile.csv", lines(enumerate(volumes[0], 1871), "year,volume\n"))
    hmp.write("weather.yaml", "each_step:\n  rainfall: {mean: 500, sd: 100, learn: [mean, sd]}\n")
    with h5py.File(hmp.folder / "stations.h5", "w") as file:
        file["rainfall"] = volumes


def write_all(hmp):
    """Also the results that a page takes its reader to have already."""
    write_tracks(hmp)
    write_robots(hmp)
    write_models(hmp)
    hmp("track", "ships.csv")
    hmp("batch", "2020", "-o", "tracks")
    hmp("simulate", "grid", "--side", 5, "-o", "grid.h5")
    for model in "grid.h5", "umbrella.yaml":
        hmp("infer", model)
    hmp("infer", "asia.bif", "--set", "xray=yes")
    hmp("track", ROOT / "jobs/examples/proximity-alarm/job.yaml", "-o", "patrol.h5")
    hmp("simulate", "arena", "--agents", 12, "--steps", 10, "-o", "arena")
    hmp("track", "arena/job.yaml", "--rounds", 100, "-o", "arena.h5")
