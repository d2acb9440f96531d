"""A linear-Gaussian fleet: against the Kalman yardstick and peers, on two ranks, and at ten times the size."""

import common
import numpy as np

AGENTS, STEPS, NOISE, SD = 2000, 1000, 0.5, 3
MODEL = ("--noise", NOISE, "--sd", SD)
OBSERVE = np.eye(4)[:2]


def motion(steps):
    """The transition and its noise, for x, y, vx, vy, for each step in an array."""
    one = np.ones_like(steps)
    transition = np.array([[one, steps], [0 * one, one]])
    noise = NOISE**2 * np.array([[steps**3 / 3, steps**2 / 2], [steps**2 / 2, steps]])
    return [np.kron(np.moveaxis(matrix, (0, 1), (-2, -1)), np.eye(2)) for matrix in (transition, noise)]


def problem(agents):
    random = np.random.default_rng(0)
    return *motion(random.uniform(1, 10, (agents, STEPS))), random.normal(size=(agents, STEPS, 2))


# Each peer returns a function that smooths its share of the fleet, and that share. Building the inputs is not timed.


def dynamax():
    import jax
    from dynamax.linear_gaussian_ssm import inference

    jax.config.update("jax_enable_x64", True)

    def smooth(transition, noise, fixes):
        model = inference.make_lgssm_params(np.zeros(4), 1e4 * np.eye(4), transition, noise, OBSERVE, SD**2 * np.eye(2))
        found = inference.lgssm_smoother(model, fixes)
        return found.smoothed_means, found.smoothed_covariances

    compiled, inputs = jax.jit(jax.vmap(smooth)), jax.device_put(problem(100))
    return lambda: jax.block_until_ready(compiled(*inputs)), 100


def simdkalman():
    import simdkalman

    transition, noise = motion(np.array(5.0))  # it has no irregular steps, so its job is easier
    smoother, fixes = simdkalman.KalmanFilter(transition, noise, OBSERVE, SD**2 * np.eye(2)), problem(200)[2]
    return lambda: smoother.smooth(fixes, observations=False), 200


def gtsam():
    import gtsam

    graphs, gaussian = [], gtsam.noiseModel.Isotropic.Sigma
    for transitions, noises, fixes in zip(*problem(10), strict=True):
        graphs.append(gtsam.GaussianFactorGraph())
        for t, (transition, noise, fix) in enumerate(zip(transitions, noises, fixes, strict=True)):
            graphs[-1].add(t, OBSERVE, fix, gaussian(2, SD))
            if t:
                white = np.linalg.inv(np.linalg.cholesky(noise))
                graphs[-1].add(t - 1, -white @ transition, t, white, np.zeros(4), gaussian(4, 1))
    return lambda: [graph.optimize() for graph in graphs], 10  # means alone, so its job is easier too


def filterpy():
    from filterpy.kalman import KalmanFilter

    def smooth(inputs):
        for transitions, noises, fixes in zip(*inputs, strict=True):
            kalman = KalmanFilter(4, 2)
            kalman.x, kalman.H, kalman.R = np.zeros(4), OBSERVE, SD**2 * np.eye(2)
            means, covariances, *_ = kalman.batch_filter(fixes, Fs=transitions, Qs=noises)
            kalman.rts_smoother(means, covariances, Fs=transitions, Qs=noises)

    inputs = problem(5)
    return lambda: smooth(inputs), 5


def fleet(agents, steps):
    common.hmp("simulate", "fleet", "--agents", agents, "--steps", steps, *MODEL, "-o", "fleet.csv")
    return "track", "fleet.csv", *MODEL


def main():
    common.use_one_core()
    states, command = AGENTS * STEPS, fleet(AGENTS, STEPS)
    yardstick = ("the yardstick", common.yardstick("kalman"))
    one, two = common.solve(*command, repeats=5), common.solve(*command, ranks=2, repeats=5)
    solving = states / one["seconds_solve"]
    common.show("yardstick", yardstick[1], "states/s")
    common.show("solving", solving, "states/s", yardstick)
    common.show("the whole command", states / one["wall"], "states/s", yardstick)
    common.show("peak memory", one["peak_memory"] / states, "bytes/state")
    common.show("two ranks", states / two["seconds"], "states/s", ("one", states / one["seconds"]))
    common.show("peak memory of two ranks", two["peak_memory"] / 1e6, "MB each", ("one", one["peak_memory"] / 1e6))
    common.show(
        "filtering, the whole command",
        states / common.solve(*command, "--mode", "filter")["wall"],
        "states/s",
        yardstick,
    )
    for peer in (dynamax, simdkalman, gtsam, filterpy):
        smooth, agents = peer()
        rate = agents * STEPS / common.quickest(smooth)
        common.show(f"solving, beside {peer.__name__} at {rate:.3g}", solving, "states/s", (peer.__name__, rate))
    large = common.solve(*fleet(10 * AGENTS, STEPS), repeats=2)
    common.show("ten times the rows", large["wall"], "s", ("the time", one["wall"]))
    common.show("one track, the whole command", states / common.solve(*fleet(1, states))["wall"], "states/s", yardstick)


if __name__ == "__main__":
    with common.scratch_folder():
        main()
