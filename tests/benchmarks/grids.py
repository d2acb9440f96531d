"""Loopy BP on Ising grids: its speed, its memory, what it sends, and how well it cuts.

Run it with the names of some of the topics below, or with none for all. `memory` needs 8 GB, and 5 GB of disk.
The peers are the Python packages pgmax and pymetis.
"""

import sys
import types

import common
import h5py
import numpy as np

SIDE = 1000


def grid(side, *options):
    common.hmp("simulate", "grid", "--side", side, *options, "-o", "grid.h5")
    return "infer", "grid.h5", "--method", "bp"


def read(name):
    with h5py.File("grid.h5") as file:
        return file["factors"][name][:]


def marginals(result):
    with h5py.File(result) as file:
        return file["marginals/probability"][:]


def pgmax_rate(sweeps=30):
    """Messages a second once it is compiled, and its marginals."""
    import jax
    import jax.extend

    if not hasattr(jax.lib, "xla_bridge"):  # PGMax looks for it where JAX used to have it
        jax.lib.xla_bridge = types.SimpleNamespace(get_backend=jax.extend.backend.get_backend)
    from pgmax import fgraph, fgroup, infer, vgroup

    pairs, fields = read("pairs/variables"), np.log(read("fields/tables"))
    variables = vgroup.NDVarArray(num_states=2, shape=(len(fields),))
    listed = variables[:]
    graph = fgraph.FactorGraph(variable_groups=variables)
    scopes = [[listed[a], listed[b]] for a, b in pairs]
    graph.add_factors(fgroup.PairwiseFactorGroup(scopes, log_potential_matrix=np.log(read("pairs/tables"))))
    bp = infer.build_inferer(graph.bp_state, backend="bp")
    start = bp.init(evidence_updates={variables: fields})
    run = jax.jit(lambda arrays: bp.run(arrays, num_iters=sweeps, damping=0.0, temperature=1.0))
    end = jax.block_until_ready(run(start))
    seconds = common.quickest(lambda: jax.block_until_ready(run(start)), repeats=1)
    return pairs.size * sweeps / seconds, np.ravel(infer.get_marginals(bp.get_beliefs(end))[variables])


def speed():
    yardstick = "ising.c", common.yardstick("ising")
    for name, options in {
        "grid": [],
        "shuffled grid": ["--shuffle"],
        "extreme grid": ["--field", 300, "--coupling", 100],
    }.items():
        run = common.solve(*grid(SIDE, *options), "--rounds", 30, statuses=(0, 3))
        common.show(f"{name}: messages", run["messages"] / run["seconds_solve"], "a second", yardstick)
        common.show(f"{name}: from file to file", run["seconds"], "s")


def pgmax():
    run = common.solve(*grid(SIDE))
    rate, theirs = pgmax_rate()
    common.show("PGMax: messages", rate, "a second")
    common.show("hmp: messages", run["messages"] / run["seconds_solve"], "a second", ("PGMax", rate))
    common.show("largest difference in a marginal", np.abs(theirs - marginals("result.h5")).max())


def memory(side=4000):
    for name, options in {"grid": [], "shuffled grid": ["--shuffle"]}.items():
        command = grid(side, *options)
        for ranks in 1, 2:
            run = common.solve(*command, ranks=ranks, repeats=1, result=f"{ranks}.h5")
            what = f"{side} x {side} {name} on {ranks}"
            common.show(f"{what}: memory, at most", ranks * run["peak_memory"] / (2 * side * (side - 1)), "B a pair")
            common.show(f"{what}: from file to file", run["seconds"], "s")
        assert marginals("1.h5").tobytes() == marginals("2.h5").tobytes(), "the ranks changed the result"


def traffic(parts=16):
    for side in 250, 500, 1000, 2000:
        run = common.solve(*grid(side), "--parts", parts, repeats=1)
        common.show(
            f"{side} x {side} in {parts} parts: sent", run["bytes_sent"], "bytes", ("cut edges", run["edges_cut"])
        )


def cut():
    """Both cuts are counted as hmp pays for them: in copies of variables, with a factor where its first variable is."""
    import pymetis

    command = grid(SIDE, "--shuffle")
    pairs = read("pairs/variables")
    arcs = np.concatenate([pairs, pairs[:, ::-1]])
    arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
    adjacency = pymetis.CSRAdjacency(np.searchsorted(arcs[:, 0], np.arange(SIDE * SIDE + 1)), arcs[:, 1].copy())
    for options in ["--parts", 2], ["--parts", 8], [], ["--parts", 1024]:
        run = common.solve(*command, *options, repeats=1)
        parts = int(run["parts"])
        home = np.array(pymetis.part_graph(parts, adjacency, recursive=False)[1])
        cut_pairs = pairs[home[pairs[:, 0]] != home[pairs[:, 1]]]
        copies = len(np.unique(home[cut_pairs[:, 0]] * SIDE * SIDE + cut_pairs[:, 1]))
        common.show(f"shuffled grid in {parts} parts: cut", run["edges_cut"], "edges", ("METIS on it all", copies))


if __name__ == "__main__":
    common.use_one_core()
    topics = {topic.__name__: topic for topic in (speed, pgmax, memory, traffic, cut)}
    with common.scratch_folder():
        for name in sys.argv[1:] or topics:
            topics[name]()
