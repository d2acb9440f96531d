"""Small discrete graphs for tests, and two plain references to check answers against.

A graph is a list of numbers of states, and a list of factors, each a tuple of variables and an array of weights.
"""

import h5py
import numpy as np


def write_graph(path, states, factors):
    """Writes the factors as one ragged group."""
    with h5py.File(path, "w") as file:
        file.attrs["hmp_graph"] = 1
        file["states"] = states
        file["factors/all/arity"] = np.array([len(scope) for scope, _ in factors], int)
        file["factors/all/variables"] = np.array([v for scope, _ in factors for v in scope], int)
        file["factors/all/tables"] = np.concatenate([np.ravel(table) for _, table in factors])
    return path


def write_groups(path, states, **groups):
    """Each group is a dict of its datasets."""
    with h5py.File(path, "w") as file:
        file.attrs["hmp_graph"] = 1
        file["states"] = states
        for group, datasets in groups.items():
            for name, values in datasets.items():
                file[f"factors/{group}/{name}"] = values
    return path


def read_groups(path):
    """The graph in a file whose groups have a table for each factor."""
    with h5py.File(path) as file:
        groups = [(group["variables"][:], group["tables"][:]) for group in file["factors"].values()]
        return file["states"][:], [factor for scopes, tables in groups for factor in zip(scopes, tables, strict=True)]


def column(path, name="marginals/probability"):
    with h5py.File(path) as file:
        return file[name][:]


def refusal(hmp, graph, *options, **how):
    return hmp.refusal("infer", graph, "-o", "out.h5", *options, **how)


def logs_of(weights):
    with np.errstate(divide="ignore"):
        return np.log(weights)


def log_joint(states, factors):
    """The log weight of every assignment."""
    joint = np.zeros(states)
    grid = np.indices(states, sparse=True)
    for scope, table in factors:
        joint += logs_of(np.asarray(table, float))[tuple(grid[v] for v in scope)]
    return joint


def enumerated(states, factors):
    """All the marginals in one array, and the log evidence."""
    joint = log_joint(states, factors)
    weights = np.exp(joint - joint.max())
    marginals = [np.moveaxis(weights, v, 0).reshape(size, -1).sum(1) for v, size in enumerate(states)]
    return np.concatenate(marginals) / weights.sum(), joint.max() + np.log(weights.sum())


def textbook_bp(states, factors, sweeps=60):
    """The same by loopy BP, as it is in any textbook, with the Bethe free energy."""
    messages = [{} for _ in states]

    def product(v, but=None):
        return np.prod([np.ones(states[v])] + [m for f, m in messages[v].items() if f != but], axis=0)

    def factor_belief(f, but=None):
        scope, table = factors[f]
        operands = [x for slot, v in enumerate(scope) if v != but for x in (product(v, f), [slot])]
        belief = np.einsum(table, range(len(scope)), *operands, range(len(scope)))
        return belief / belief.sum()

    def mean_log(belief, weights):
        return np.sum(belief[belief > 0] * np.log(weights[belief > 0]))

    for _ in range(sweeps):
        for f, (scope, _) in enumerate(factors):
            for slot, v in enumerate(scope):
                messages[v][f] = np.einsum(factor_belief(f, v), range(len(scope)), [slot])
    beliefs = [product(v) / product(v).sum() for v in range(len(states))]
    log_evidence = sum((len(messages[v]) - 1) * mean_log(belief, belief) for v, belief in enumerate(beliefs))
    for f, (_, table) in enumerate(factors):
        belief = factor_belief(f)
        log_evidence += mean_log(belief, table) - mean_log(belief, belief)
    return np.concatenate(beliefs), log_evidence
