"""The default model on archives: its errors beside straight lines, its coverage, and its speed beside filterpy."""

import common
import numpy as np
import tracking

ARCHIVES = ("ais/*.csv", "adsb/*.csv", "animal/*.csv*", "gps/*.gpx")
FLEET = ("--agents", 100, "--steps", 1000, "--manoeuvres", 0.05, "--outliers", 0.02)
CHI2_95 = 5.991


def errors_on_real_archives():
    for path in (path for pattern in ARCHIVES for path in sorted(common.DATA.glob(pattern))):
        run = common.solve("track", path, "--holdout", repeats=1)
        for key in (f"{trial}_{{}}{figure}" for trial in ("single", "gap") for figure in ("median", "p95")):
            if lines := run.get("holdout_" + key.format("lines_")):
                ours = run["holdout_" + key.format("")]
                common.show(f"{path.name[:32]}, {key.format('')}", ours, "m", ("straight lines", lines))


def errors_on_the_fleet():
    """The root mean square error of the last result, and how often its 95% ellipses hold the truth."""
    truth = np.loadtxt("truth.csv", delimiter=",", skiprows=1)
    truth = truth[np.lexsort((truth[:, 1], truth[:, 0]))]
    found = np.array([[float(row[key]) for key in ("x", "y", "var_x")] for row in common.table("result.h5", "tracks")])
    squares = np.sum((found[:, :2] - truth[:, 2:4]) ** 2, axis=1)
    return np.sqrt(squares.mean()), np.mean(squares / found[:, 2] < CHI2_95)


def filterpy_rate():
    smooth, agents = tracking.filterpy()
    return agents * tracking.STEPS / common.quickest(smooth)


def main():
    common.use_one_core()
    common.hmp("simulate", "fleet", *FLEET, "-o", "fleet.csv", "--truth", "truth.csv")
    common.solve("track", "fleet.csv", "--motion", "constant_velocity", repeats=1)
    plain_error, _ = errors_on_the_fleet()
    run = common.solve("track", "fleet.csv")
    error, coverage = errors_on_the_fleet()
    common.show("error on a fleet with manoeuvres and outliers", error, "m", ("constant_velocity", plain_error))
    common.show("coverage of its 95% ellipses", coverage)

    filterpy = ("filterpy", filterpy_rate())
    common.show("filterpy, with the noise given", filterpy[1], "rows/s")
    common.show("the fleet, the whole command", run["variables"] / run["wall"], "rows/s", filterpy)
    if not common.DATA:
        return
    for path in sorted(common.DATA.glob("ais/*.csv")):
        run = common.solve("track", path)
        common.show(f"{path.name[:32]}, the whole command", run["variables"] / run["wall"], "rows/s", filterpy)
    errors_on_real_archives()


if __name__ == "__main__":
    with common.scratch_folder():
        main()
