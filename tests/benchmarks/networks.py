"""Reading a bnlearn network and finding every marginal, beside pyAgrum's lazy propagation, on one core.

usage: networks.py [NETWORK...]    HMP_DATA must name the data folder; the evidence is in the cases beside it.

Both read the same plain BIF file. hmp's time is that of the whole process, with its start and its result file.
pyAgrum's leaves out the start of Python and the import.
"""

import csv
import gzip
import multiprocessing
import resource
import sys
import time
from pathlib import Path

import common

PATIENCE = 50  # seconds for pyAgrum on one network
PEER_MEMORY = 12 << 30


def run_peer(model, evidence):
    """The seconds to read and to solve, and the marginals."""
    resource.setrlimit(resource.RLIMIT_AS, (PEER_MEMORY, PEER_MEMORY))
    import pyagrum  # noqa: PLC0415 (only once the process is held to one core)

    pyagrum.setNumberOfThreads(1)
    runs = []
    while len(runs) < 3 and sum(map(sum, runs)) < PATIENCE / 10:
        start = time.perf_counter()
        try:
            network = pyagrum.loadBN(model)
            read = time.perf_counter()
            engine = pyagrum.LazyPropagation(network)
            engine.setEvidence(evidence)
            engine.makeInference()
            posteriors = {name: engine.posterior(name).tolist() for name in network.names()}
        except (pyagrum.GumException, MemoryError) as error:
            raise RuntimeError(type(error).__name__) from None
        runs.append((read - start, time.perf_counter() - read))
    marginals = {
        (name, state): probability
        for name, posterior in posteriors.items()
        for state, probability in zip(network.variable(name).labels(), posterior, strict=True)
    }
    return *min(runs, key=sum), marginals


def compare(name):
    model = Path(f"{name}.bif")
    model.write_bytes(gzip.decompress((common.DATA / "bnlearn" / f"{name}.bif.gz").read_bytes()))
    evidence = common.DATA.parent / "cases" / f"bn-{name}" / "evidence.csv"
    observed = {row["variable"]: row["state"] for row in csv.DictReader(evidence.read_text().splitlines())}
    ours = common.solve("infer", model, "--evidence", evidence, repeats=5)
    try:
        with multiprocessing.Pool(1) as pool:
            reading, solving, marginals = pool.apply_async(run_peer, (str(model), observed)).get(PATIENCE)
    except (RuntimeError, multiprocessing.TimeoutError) as error:
        common.show(f"{name} (pyAgrum: {str(error) or f'over {PATIENCE} s'})", ours["wall"], "s")
        return
    rows = common.table("result.h5", "marginals")
    gap = max(abs(float(row["probability"]) - marginals[row["variable"], row["state"]]) for row in rows)
    common.show(name, ours["wall"], "s", (f"pyAgrum's {reading + solving:.3g} s", reading + solving))
    common.show("  reading alone", ours["seconds_read"], "s", (f"pyAgrum's {reading:.3g} s", reading))
    common.show("  largest difference in a marginal", gap)


def main():
    if not common.DATA:
        sys.exit(__doc__)
    common.use_one_core()
    names = sys.argv[1:] or sorted(path.name.split(".")[0] for path in common.DATA.glob("bnlearn/*.bif.gz"))
    with common.scratch_folder():
        for name in names:
            compare(name)


if __name__ == "__main__":
    main()
