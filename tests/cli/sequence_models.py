"""What the tests of model files share: reading beliefs, writing HMMs, and answers by brute force."""

import itertools
import json

import numpy as np
import yaml
from conftest import ROOT

EXAMPLES = ROOT / "jobs" / "examples"


def infer(hmp, model, *options, **how):
    """Runs hmp infer into r.h5, and returns the facts of the run."""
    hmp("infer", model, *options, "-o", "r.h5", **how)
    return hmp.facts("r.h5")


def learn(hmp, model, *options, **how):
    hmp("learn", model, *options, "-o", "f.yaml", **how)
    return yaml.safe_load((hmp.folder / "f.yaml").read_text())


def write_csv(hmp, **columns):
    lines = [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]
    return hmp.write("d.csv", "\n".join(lines) + "\n")


def column(hmp, table, name, variable, **where):
    rows = hmp.table("r.h5", table)
    wanted = {"variable": variable} | where
    return np.array([float(row[name]) for row in rows if all(row[key] == value for key, value in wanted.items())])


def chances(hmp, variable, **where):
    return column(hmp, "marginals", "probability", variable, **where)


def moments(hmp, variable, **where):
    return np.array([column(hmp, "estimates", name, variable, **where) for name in ("mean", "variance")])


def write_model(hmp, model, name="m.yaml"):
    """JSON is YAML."""
    return hmp.write(name, json.dumps(model, default=np.ndarray.tolist, indent=1))


def hidden_chain(first, moves, **more):
    first = {"table": first} | more
    return {"states": len(moves), "first": first, "given": "state(t-1)", "table": moves} | more


def forward_backward(first, moves, likelihoods):
    """The posterior of each step, and the log evidence."""
    forward, evidence = [], 0
    for likelihood in likelihoods:
        weights = (forward[-1] @ moves if forward else first) * likelihood
        evidence += np.log(weights.sum())
        forward.append(weights / weights.sum())
    posterior = [forward[-1]]
    for before in forward[-2::-1]:
        posterior.append(before * (moves @ (posterior[-1] / (before @ moves))))
    return np.array(posterior[::-1]), evidence


def condition(rows, seen):
    """Solves a linear-Gaussian network whole.

    `rows` has for each variable its offset, {parent: coefficient} and sd; `seen` is {variable: value}.
    Returns the density of what was seen, and each variable's mean and variance.
    """
    links = np.zeros((len(rows), len(rows)))
    for i, (_, parents, _) in enumerate(rows):
        links[i, list(parents)] = list(parents.values())
    mixing = np.linalg.inv(np.eye(len(rows)) - links)
    mean = mixing @ [row[0] for row in rows]
    covariance = mixing @ np.diag([row[2] ** 2 for row in rows]) @ mixing.T
    at = list(seen)
    error, spread = np.array(list(seen.values())) - mean[at], covariance[np.ix_(at, at)]
    gain = np.linalg.solve(spread, covariance[at]).T
    density = np.exp(-error @ np.linalg.solve(spread, error) / 2) / np.sqrt(np.linalg.det(2 * np.pi * spread))
    return density, mean + gain @ error, np.diag(covariance - gain @ covariance[at])


class Enumeration:
    """Sums over the joint states of the discrete variables. `network` gives each its weight, rows and what is seen."""

    def __init__(self, sizes, network):
        self.states = np.array(list(itertools.product(*map(range, sizes))))
        priors, solved = zip(*((prior, condition(*rest)) for prior, *rest in map(network, self.states)), strict=True)
        densities, means, variances = map(np.array, zip(*solved, strict=True))
        self.weights = priors * densities
        self.log_evidence = np.log(self.weights.sum())
        self.shares = self.weights / self.weights.sum()
        mean = self.shares @ means
        self.moments = np.array([mean, self.shares @ (variances + (means - mean) ** 2)])

    def chances(self, state=0):
        return self.shares @ (self.states == state)
