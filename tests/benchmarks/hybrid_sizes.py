"""How each hybrid sensor's time and memory grow at ten times the size, and how often its intervals hold the truth.

usage: hybrid_sizes.py [WORD...]      only the jobs whose names have one of these words
"""

import sys

import common
import numpy as np

sys.path.insert(0, str(common.HERE.parent / "cli"))
import hybrid_scenes as stories

# The copies and steps of the larger job.
JOBS = {
    "outliers, one track": (stories.outliers, 1, 100_000),
    "ranges, one track": (stories.ranges, 1, 33_000),
    "ranges, many tags": (stories.ranges, 33_000, 1),
    "ranges, a mirror image": (stories.mirror, 1, 50_000),
    "ranges, beacons nearly in line": (stories.near_mirror, 1, 50_000),
    "ranges with outliers": (stories.wild_ranges, 1, 33_000),
    "wrong identities": (stories.identities, 1, 33_000),
    "silence": (stories.silence, 1, 50_000),
    "walls": (stories.walls, 1, 30_000),
    "walls, in a corridor": (stories.corridor, 1, 10_000),
}


def measure(story, copies, steps):
    scene = stories.Scene(story, copies, steps)
    with common.scratch_folder() as folder:
        facts = common.solve("track", scene.write(folder), repeats=1)
        squares = np.concatenate(list(scene.squared_errors("result.h5").values()))
    return facts["seconds"], facts["peak_memory"] / 1e6, (squares < 5.99).mean()


def main():
    common.use_one_core()
    for name, (story, copies, steps) in JOBS.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        small = measure(story, max(copies // 10, 1), max(steps // 10, 1))
        seconds, megabytes, coverage = measure(story, copies, steps)
        common.show(f"{name}: time", seconds, "s", ("a tenth of the job", small[0]))
        common.show(f"{name}: memory", megabytes, "MB", ("a tenth of the job", small[1]))
        common.show(f"{name}: truth in the 95% ellipse", coverage)


if __name__ == "__main__":
    main()
