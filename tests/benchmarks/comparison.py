"""The error and time of every method on three scenarios of jobs/examples: fixes, an alarm, and uncertain identities.

Errors are against exact answers that are worked out here: the largest in a mean, in exact standard deviations; the
largest relative one in a standard deviation; and the largest in a query's probability. Times leave out files.
It needs scipy and PyYAML.
"""

import csv
import itertools
import time
from dataclasses import dataclass

import common
import numpy as np
import yaml
from scipy import stats

EXAMPLES = common.HERE.parents[1] / "jobs" / "examples"
BATCH = 1 << 14
SETTINGS = {
    "Kalman / EKF": ("--messages", "gaussian", "--refit", "linearise"),
    "UKF": ("--messages", "gaussian", "--refit", "sigma"),
    "EP": ("--messages", "gaussian", "--refit", "moments"),
    "mixtures": ("--messages", "mixture"),
    "particles": ("--messages", "particles"),
    "auto": (),
}


@dataclass
class Answer:
    mean: np.ndarray  # [agent, time, axis]
    variance: np.ndarray
    queries: np.ndarray  # [query, time]


class Scenario:
    """A job of random walks with one sensor, whose times are 0, 1, 2..."""

    def __init__(self, name):
        self.path = EXAMPLES / name / "job.yaml"
        job = yaml.safe_load(self.path.read_text())
        self.noise, (self.sensor,), self.queries = job["motion"]["noise"], job["observations"], job.get("queries", [])
        agents, self.rows = (self.read(file) for file in (job["agents"], self.sensor["file"]))
        self.names = [row["agent"] for row in agents]
        self.start = np.array([[row["x"], row["y"]] for row in agents], float)
        self.sd = np.array([row["sd"] for row in agents], float)
        self.shape = (len(agents), 1 + max(int(row["time"]) for row in self.rows), 2)

    def read(self, name):
        return list(csv.DictReader((self.path.parent / name).read_text().splitlines()))

    def sources(self, row):
        """The chance that a fix is of each agent."""
        wrong = self.sensor.get("wrong_identity", 0)
        return [1 - wrong if name == row["agent"] else wrong / (len(self.names) - 1) for name in self.names]

    def independent_answers(self, mean, variance):
        """Each query, if the agents are independent Gaussians. The polygons here are upright rectangles."""
        answers = []
        for query in self.queries:
            agent = self.names.index(query["agent"])
            if "inside" in query:
                belief = stats.norm(mean[agent], np.sqrt(variance[agent]))
                answers.append(
                    (belief.cdf(np.max(query["inside"], 0)) - belief.cdf(np.min(query["inside"], 0))).prod(1)
                )
            else:
                other = self.names.index(query["other"])
                gap, spread = mean[other] - mean[agent], (variance[agent] + variance[other]).mean(1)
                answers.append(stats.ncx2.cdf(query["within"] ** 2 / spread, 2, (gap**2).sum(1) / spread))
        return np.reshape(answers, (-1, self.shape[1]))


def enumerate_sources(scene):
    """Exact for fixes: a dense Gaussian solve for every way of telling whose they are."""
    agents, times, _ = scene.shape
    walk = scene.noise**2 * np.minimum.outer(range(times), range(times))
    prior = np.kron(np.diag(scene.sd**2), np.ones((times, times))) + np.kron(np.eye(agents), walk)
    start, fixes = np.repeat(scene.start, times, 0), np.array([[row["x"], row["y"]] for row in scene.rows], float)
    weights, moments, answers = [], [], []
    for whose in itertools.product(range(agents), repeat=len(scene.rows)):
        seen = [agent * times + int(row["time"]) for agent, row in zip(whose, scene.rows, strict=True)]
        spread = prior[np.ix_(seen, seen)] + scene.sensor["sd"] ** 2 * np.eye(len(seen))
        gain, surprise = np.linalg.solve(spread, prior[seen]).T, fixes - start[seen]
        mean = (start + gain @ surprise).reshape(scene.shape)
        variance = np.repeat(np.diag(prior - gain @ prior[seen]), 2).reshape(scene.shape)
        chance = np.prod([scene.sources(row)[agent] for agent, row in zip(whose, scene.rows, strict=True)])
        weights.append(chance * stats.multivariate_normal(cov=spread).pdf(surprise.T).prod())
        moments.append((mean, variance + mean**2))
        answers.append(scene.independent_answers(mean, variance))
    mean, square = np.average(moments, 0, weights)
    return Answer(mean, square - mean**2, np.tensordot(weights, answers, 1) / sum(weights))


def integrate_contact(scene):
    """Exact for one contact: given the gap between the two, both are Gaussian."""
    variances, expected = scene.sd**2, scene.start[1] - scene.start[0]

    def over_disc(radius):
        nodes, weights = np.polynomial.legendre.leggauss(64)
        radii, angles = radius * (nodes + 1) / 2, np.linspace(0, 2 * np.pi, 64, endpoint=False)
        gaps = (radii[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], 1)).reshape(-1, 2)
        density = np.exp(-((gaps - expected) ** 2).sum(1) / (2 * variances.sum()))
        return gaps, np.repeat(weights * radii * radius, len(angles)) * density

    gaps, weights = over_disc(scene.sensor["range"])
    gap = np.average(gaps, 0, weights)
    pull = (variances * [-1, 1] / variances.sum())[:, None]
    variance = variances.prod() / variances.sum() + pull**2 * np.average((gaps - gap) ** 2, 0, weights)
    answers = [[over_disc(min(q["within"], scene.sensor["range"]))[1].sum() / weights.sum()] for q in scene.queries]
    return Answer((scene.start + pull * (gap - expected))[:, None], variance[:, None], np.array(answers))


def holds(scene, query, paths):
    own = paths[scene.names.index(query["agent"])]
    if "inside" in query:
        return ((own > np.min(query["inside"], 0)[:, None]) & (own < np.max(query["inside"], 0)[:, None])).all(1)
    return ((own - paths[scene.names.index(query["other"])]) ** 2).sum(1) < query["within"] ** 2


def likelihood(scene, paths):
    weights = np.ones(paths.shape[-1])
    for row in scene.rows:
        if scene.sensor["sensor"] == "proximity":
            weights *= holds(scene, row | {"within": scene.sensor["range"]}, paths)[int(row["time"])]
        else:
            errors = paths[:, int(row["time"])] - np.array([[row["x"]], [row["y"]]], paths.dtype)
            weights *= scene.sources(row) @ np.exp((errors**2).sum(1) / (-2 * scene.sensor["sd"] ** 2))
    return weights


def sample_prior(scene, samples):
    """Plain Monte Carlo, in single precision and in batches that stay in cache."""
    random = np.random.Generator(np.random.SFC64(0))
    steps = np.full((*scene.shape, 1), scene.noise, np.float32)
    steps[:, 0] = scene.sd[:, None, None]
    total, moments, answers = 0, np.zeros((2, *scene.shape)), np.zeros((len(scene.queries), scene.shape[1]))
    for _ in range(samples // BATCH):
        paths = random.standard_normal((*scene.shape, BATCH), np.float32)
        paths *= steps
        paths[:, 0] += scene.start[:, :, None].astype(np.float32)
        for step in range(1, scene.shape[1]):
            paths[:, step] += paths[:, step - 1]
        weights = likelihood(scene, paths)
        kept = np.flatnonzero(weights > 1e-9 * weights.max())
        paths, weights = paths[..., kept].astype(float), weights[kept]
        total += weights.sum()
        moments += paths @ weights, paths**2 @ weights
        for answer, query in zip(answers, scene.queries, strict=True):
            answer += holds(scene, query, paths) @ weights
    mean, square = moments / total
    return Answer(mean, np.maximum(square - mean**2, 0), answers / total)


def run_hmp(scene, settings):
    facts = common.solve("track", scene.path, *settings, repeats=5, statuses=(0, 3))
    found = Answer(*np.full((2, *scene.shape), np.nan), np.full((len(scene.queries), scene.shape[1]), np.nan))
    for row in common.table("result.h5", "tracks"):
        at = scene.names.index(row["agent"]), int(row["time"])
        found.mean[at], found.variance[at] = (row["x"], row["y"]), (row["var_x"], row["var_y"])
    for row in common.table("result.h5", "queries") if scene.queries else []:
        number = [query["name"] for query in scene.queries].index(row["query"])
        found.queries[number, int(row["time"])] = row["probability"]
    return found, facts["seconds_plan"] + facts["seconds_solve"]


def errors_of(found, exact):
    return np.array(
        [
            np.max(abs(found.mean - exact.mean) / np.sqrt(exact.variance)),
            np.max(abs(np.sqrt(found.variance / exact.variance) - 1)),
            np.max(abs(found.queries - exact.queries), initial=0),
        ]
    )


def compare(name):
    scene = Scenario(name)
    exact = (integrate_contact if scene.sensor["sensor"] == "proximity" else enumerate_sources)(scene)
    results = {method: run_hmp(scene, settings) for method, settings in SETTINGS.items()}
    # BP has the marginals of EP on these graphs, but no joint belief to ask. hmp has no setting that is as blind.
    moments, seconds = results["EP"]
    blind = Answer(moments.mean, moments.variance, scene.independent_answers(moments.mean, moments.variance))
    results = {"BP (EP's marginals, taken as independent)": (blind, seconds)} | results
    for power in (5, 6, 7, 8) if name == "proximity-alarm" else (5, 6, 7):
        start = time.perf_counter()
        results[f"plain Monte Carlo, 10^{power} samples"] = sample_prior(scene, 10**power), time.perf_counter() - start

    print(f"\n{name:44} {'mean':>9} {'sd':>9} {'query':>9} {'seconds':>9}")
    for method, (found, seconds) in results.items():
        print(f"{method:44}", *(f"{figure:9.2g}" for figure in (*errors_of(found, exact), seconds)), flush=True)
    (own, own_seconds), (sampled, seconds) = results["auto"], list(results.values())[-1]
    if errors_of(own, exact).max() <= errors_of(sampled, exact).max():
        print(f"auto is {seconds / own_seconds:,.0f} x quicker than the longest plain Monte Carlo, with less error")


if __name__ == "__main__":
    common.use_one_core()
    with common.scratch_folder():
        for example in ("gaussian-fixes", "proximity-alarm", "uncertain-identity"):
            compare(example)
