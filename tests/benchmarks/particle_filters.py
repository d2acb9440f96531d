"""A particle filter beside those of two peers, and how the cost of smoothing grows with the number of particles.

The peers are the Python packages particles and stonesoup. All three track a random walk from ranges to two beacons,
and find each step's mean and variance. hmp's time also covers its Gaussian stage, its modes and its checking run.
"""

import datetime
from pathlib import Path

import common
import numpy as np

STEPS, NOISE, SD, PRIOR_SD = 100, 1, 2, 3
BEACONS = np.array([[-100.0, 0], [0, -100]])
JOB = f"""motion: {{model: random_walk, noise: {NOISE}}}
agents: agents.csv
observations:
- {{sensor: range, file: ranges.csv, sd: {SD}}}
"""


def distances(positions):
    """[position, beacon]"""
    return np.stack([np.sqrt((positions[:, 0] - x) ** 2 + (positions[:, 1] - y) ** 2) for x, y in BEACONS], 1)


def write_job():
    random = np.random.default_rng(0)
    ranges = distances(np.cumsum(random.normal(0, NOISE, (STEPS, 2)), 0)) + random.normal(0, SD, (STEPS, 2))
    beacons = "".join(f"b{b},0,{x},{y},0,static\n" for b, (x, y) in enumerate(BEACONS))
    rows = "".join(f"tag,b{b},{t},{value}\n" for (t, b), value in np.ndenumerate(ranges))
    Path("agents.csv").write_text(f"agent,time,x,y,sd,motion\ntag,0,0,0,{PRIOR_SD},\n{beacons}")
    Path("ranges.csv").write_text(f"agent,other,time,range\n{rows}")
    Path("job.yaml").write_text(JOB)
    return ranges


# Each filter returns the last step's mean.


def with_particles(ranges, count):
    import particles
    from particles.collectors import Moments

    random = np.random.default_rng(0)

    # The package's lowest level, which is quicker than its state-space models.
    class Bootstrap(particles.FeynmanKac):
        def M0(self, N):
            return PRIOR_SD * random.standard_normal((N, 2))

        def M(self, t, xp):
            return xp + NOISE * random.standard_normal(xp.shape)

        def logG(self, t, xp, x):
            errors = distances(x) - ranges[t]
            return np.einsum("ij,ij->i", errors, errors) / (-2 * SD**2)

    run = particles.SMC(fk=Bootstrap(STEPS), N=count, resampling="systematic", collect=[Moments()])
    run.run()
    return run.summaries.moments[-1]["mean"]


def with_stone_soup(ranges, count):
    from stonesoup.models.measurement.nonlinear import NonLinearGaussianMeasurement
    from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, RandomWalk
    from stonesoup.predictor.particle import ParticlePredictor
    from stonesoup.resampler.particle import ESSResampler
    from stonesoup.types.array import StateVectors
    from stonesoup.types.detection import Detection
    from stonesoup.types.hypothesis import SingleHypothesis
    from stonesoup.types.state import ParticleState
    from stonesoup.updater.particle import ParticleUpdater

    class Ranges(NonLinearGaussianMeasurement):
        ndim_meas = 2

        def function(self, state, noise=False, **_):
            return StateVectors(distances(np.asarray(state.state_vector).T).T)

    sensor = Ranges(ndim_state=2, mapping=(0, 1), noise_covar=SD**2 * np.eye(2))
    predictor = ParticlePredictor(CombinedLinearGaussianTransitionModel([RandomWalk(NOISE**2)] * 2))
    updater = ParticleUpdater(sensor, resampler=ESSResampler())
    times = [datetime.datetime(2000, 1, 1) + datetime.timedelta(seconds=t) for t in range(STEPS)]
    start = StateVectors(np.random.default_rng(0).normal(0, PRIOR_SD, (2, count)))
    state = ParticleState(start, log_weight=np.full(count, -np.log(count)), timestamp=times[0])
    moments = []
    for when, measured in zip(times, ranges, strict=True):
        prediction = predictor.predict(state, timestamp=when) if when > times[0] else state
        state = updater.update(SingleHypothesis(prediction, Detection(measured, when, measurement_model=sensor)))
        moments.append((state.mean, state.covar))
    return np.ravel(moments[-1][0])


def time_hmp(mode, count):
    facts = common.solve("track", "job.yaml", "--mode", mode, "--messages", "particles", "--particles", count)
    return facts["seconds_plan"] + facts["seconds_solve"]


def main():
    ranges = write_job()
    for count in (10_000, 100_000):
        rate = count * STEPS / time_hmp("filter", count)
        last = [row for row in common.table("result.h5", "tracks") if row["agent"] == "tag"][-1]
        for name, peer in {"particles": with_particles, "Stone Soup": with_stone_soup}.items():
            np.testing.assert_allclose(peer(ranges, count), [float(last["x"]), float(last["y"])], atol=0.2)
            seconds = common.quickest(lambda peer=peer, count=count: peer(ranges, count), repeats=2)
            common.show(f"filter, {count:,} particles", rate, "steps/s", (name, count * STEPS / seconds))
    for count in (16_000, 64_000, 256_000):
        common.show(f"smoother, {count:,} particles", 1e9 * time_hmp("smooth", count) / (count * STEPS), "ns a step")


if __name__ == "__main__":
    common.use_one_core()
    with common.scratch_folder():
        main()
