"""Forward-backward and Viterbi beside hmmlearn on one core, and the memory that smoothing a very long sequence needs.

hmmlearn takes its data from memory and leaves its answer there, so it is set beside hmp's planning and solving, which
include filling the result's rows. The whole run, with reading and writing files, is shown too.
"""

import json

import common

common.use_one_core()

import h5py  # noqa: E402
import numpy as np  # noqa: E402
from hmmlearn import hmm  # noqa: E402

SYMBOLS = 16


def make_case(states, sequences, steps, is_gaussian=False):
    """Writes hmm.yaml and its data, and returns the same model for hmmlearn with its arguments."""
    random = np.random.default_rng(states)
    peer = (hmm.GaussianHMM if is_gaussian else hmm.CategoricalHMM)(states, implementation="scaling")
    peer.startprob_, peer.transmat_ = random.dirichlet([1] * states), random.dirichlet([1] * states, states)
    if is_gaussian:
        peer.n_features, peer.means_, peer.covars_ = 1, np.arange(states, dtype=float)[:, None], np.ones((states, 1))
        seen = {"cases": [{"mean": mean, "sd": 1} for mean in range(states)]}
        values = random.integers(states, size=(sequences, steps)) + random.normal(size=(sequences, steps))
    else:
        peer.emissionprob_ = random.dirichlet([1] * SYMBOLS, states)
        seen = {"states": SYMBOLS, "table": peer.emissionprob_}
        values = random.integers(SYMBOLS, size=(sequences, steps), dtype=np.int8)
    state = {"states": states, "first": peer.startprob_, "given": "state(t-1)", "table": peer.transmat_}
    with open("hmm.yaml", "w") as file:
        model = {"each_step": {"state": state, "seen": seen | {"given": "state"}}, "data": "seen.h5"}
        json.dump(model, file, default=np.ndarray.tolist)
    with h5py.File("seen.h5", "w") as file:
        file["seen"] = values if sequences > 1 else values[0]
    return peer, (values.reshape(-1, 1), [steps] * sequences)


def compare(states, sequences, steps, is_gaussian):
    peer, arguments = make_case(states, sequences, steps, is_gaussian)
    case = f"{states} states, {sequences} x {steps}, {'normal' if is_gaussian else 'symbols'}"
    tasks = [("smoothing", "marginals", "log_evidence", peer.score_samples), ("Viterbi", "map", "log_map", peer.decode)]
    for name, task, key, method in tasks:
        facts = common.solve("infer", "hmm.yaml", "--task", task)
        assert np.isclose(facts[key], method(*arguments)[0], rtol=1e-10)
        theirs = sequences * steps / common.quickest(lambda method=method: method(*arguments))
        solving = facts["seconds_plan"] + facts["seconds_solve"]
        common.show(f"{name}, {case}", sequences * steps / solving, "steps/s", ("hmmlearn", theirs))
        common.show("  with files", sequences * steps / facts["seconds"], "steps/s", ("hmmlearn", theirs))


def main():
    with common.scratch_folder():
        for is_gaussian in (False, True):
            for case in [(32, 1, 50_000), (256, 1, 3000), (4, 1000, 100), (4, 1, 300_000)]:
                compare(*case, is_gaussian)
        make_case(32, 1, 10**7)
        common.hmp("infer", "hmm.yaml", "--every", 100)
        facts = {row["key"]: row["value"] for row in common.table("hmm.h5", "run")}
        common.show("smoothing 10^7 steps of 32 states, writing 1 in 100", float(facts["peak_memory"]) / 1e6, "MB")
        common.show("  solving", float(facts["seconds_solve"]), "s")


if __name__ == "__main__":
    main()
