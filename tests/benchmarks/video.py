"""MOTA and IDF1 on the MOTChallenge sequences in HMP_DATA, by py-motmetrics."""

import common
import motmetrics
import numpy as np

DISTRACTORS = (2, 7, 8, 12)  # classes that count neither way


def distances(a, b):
    """One less the intersection over union, or NaN where that is under a half."""
    a, b = a[:, None, 2:6], b[None, :, 2:6]
    both = (np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
    share = both.prod(2) / (a[..., 2:].prod(2) + b[..., 2:].prod(2) - both.prod(2))
    return np.where(share >= 0.5, 1 - share, np.nan)


def score(truth, tracks):
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame in np.union1d(truth[:, 0], tracks[:, 0]):
        real, found = truth[truth[:, 0] == frame], tracks[tracks[:, 0] == frame]
        if truth.shape[1] == 9:
            i, j = motmetrics.lap.linear_sum_assignment(distances(real, found))
            found = np.delete(found, j[np.isin(real[i.astype(int), 7], DISTRACTORS)].astype(int), 0)
            real = real[real[:, 7] == 1]
        real = real[real[:, 6] != 0]
        events.update(real[:, 1], found[:, 1], distances(real, found))
    return 100 * motmetrics.metrics.create().compute(events, metrics=["mota", "idf1"]).to_numpy()[0]


def main():
    scores = []
    for sequence in sorted((common.DATA / "mot").iterdir()):
        seconds = common.solve("track", sequence / "det" / "det.txt", repeats=1)["wall"]
        tracks = np.loadtxt(common.hmp("export", "result.h5", "tracks", "--format", "mot").splitlines(), delimiter=",")
        scores.append(score(np.loadtxt(sequence / "gt" / "gt.txt", delimiter=","), tracks))
        print(f"{sequence.name:16} MOTA {scores[-1][0]:.1f}  IDF1 {scores[-1][1]:.1f}  {seconds:.2f} s")
    print("{:16} MOTA {:.1f}  IDF1 {:.1f}".format("mean", *np.mean(scores, axis=0)))


if __name__ == "__main__":
    with common.scratch_folder():
        main()
