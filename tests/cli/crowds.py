"""Crowds with every sort of sensor and motion, drawn from the model that their job states."""

import itertools
from dataclasses import dataclass

import numpy as np

TICKS = 4  # in a second; fixes come at any of them


@dataclass
class Crowd:
    """Every third agent is `dark`, with no fixes, and the rest are `seen`. Rates are for each second."""

    agents: int = 24
    steps: int = 60
    side: float = 100
    motion: str = "random_walk"
    noise: float = 1.5
    sd: float = 2
    fix_rate: float = 0.2
    outliers: float = 0
    start_sd: float = 5  # 0 for no priors
    contact_range: float = 10  # 0 for no detectors
    silence: bool = True
    range_rate: float = 0  # for each pair that is near
    offset_rate: float = 0
    pair_sd: float = 0.5
    beacons: int = 0  # static, and every second one pinned
    origin: float = 0
    seed: int = 0

    def paths(self, random):
        """[tick][agent][axis]"""
        dt, shape = 1 / TICKS, (self.steps * TICKS, self.agents, 2)
        moves = change = self.noise * dt**0.5 * random.normal(size=shape)
        if self.motion == "constant_velocity":
            velocity = 0.5 * random.normal(size=shape[1:]) + np.cumsum(change, axis=0)
            moves = dt * (velocity - change / 2 + self.noise * (dt / 12) ** 0.5 * random.normal(size=shape))
        walks = np.cumsum(np.concatenate([np.zeros((1, *shape[1:])), moves]), axis=0)
        walks = np.concatenate([walks, np.zeros((len(walks), self.beacons, 2))], axis=1)
        return self.origin + self.side * random.random(walks.shape[1:]) + walks

    def priors(self, names, starts, random):
        rows = ["agent,time,x,y,sd,velocity_sd,detector,motion"]
        velocity_sd = 0.5 if self.motion == "constant_velocity" else ""
        for i, name in enumerate(names):
            sd = self.start_sd if i < self.agents else 3 * (i % 2)
            x, y = starts[i] + sd * random.normal(size=2)
            if i >= self.agents:
                rows.append(f"{name},0,{x},{y},{sd},,true,static")
            elif sd:
                rows.append(f"{name},0,{x},{y},{sd},{velocity_sd},{name.startswith('seen')},")
            else:
                rows.append(f"{name},,,,,,{name.startswith('seen')},")
        return rows

    def fixes(self, names, paths, random):
        rows = ["agent,time,x,y"]
        for tick, i in np.argwhere(random.random((len(paths), self.agents)) < self.fix_rate / TICKS):
            x, y = paths[tick, i] + (50 if random.random() < self.outliers else self.sd) * random.normal(size=2)
            if names[i].startswith("seen"):
                rows.append(f"{names[i]},{tick / TICKS},{x},{y}")
        return rows

    def pairs(self, names, paths, random):
        files = {"proximity": ["agent,other,time"], "range": ["agent,other,time,range"]}
        files["offset"] = ["agent,other,time,dx,dy"]
        for i, j in itertools.combinations(range(len(names)), 2):
            gaps = paths[::TICKS, j] - paths[::TICKS, i]
            distances = np.hypot(*gaps.T)
            for time in np.flatnonzero(distances < max(self.side / 3, self.contact_range)):
                pair = f"{names[i]},{names[j]},{time}"
                if distances[time] < self.contact_range and not names[i][:4] == names[j][:4] == "dark":
                    files["proximity"].append(pair)
                if random.random() < self.range_rate:
                    files["range"].append(f"{pair},{abs(distances[time] + self.pair_sd * random.normal())}")
                if random.random() < self.offset_rate:
                    dx, dy = gaps[time] + self.pair_sd * random.normal(size=2)
                    files["offset"].append(f"{pair},{dx},{dy}")
        return files

    def write(self, folder):
        """Writes job.yaml, its inputs, and truth.csv."""
        random = np.random.default_rng(self.seed)
        names = [f"{'seen' if i % 3 else 'dark'}{i}" for i in range(self.agents)]
        names += [f"beacon{i}" for i in range(self.beacons)]
        paths = self.paths(random)
        files = {"agents": self.priors(names, paths[0], random), "position": self.fixes(names, paths, random)}
        files |= self.pairs(names, paths, random)
        files["truth"] = ["agent,time,x,y"] + [
            f"{names[i]},{tick / TICKS},{x},{y}" for tick, places in enumerate(paths) for i, (x, y) in enumerate(places)
        ]
        outliers = f", outliers: {{probability: {self.outliers}, sd: 50}}" if self.outliers else ""
        sensors = {"position": f"sd: {self.sd}{outliers}", "range": f"sd: {self.pair_sd}"}
        sensors |= {
            "offset": f"sd: {self.pair_sd}",
            "proximity": f"range: {self.contact_range}, silence: {self.silence}",
        }
        job = [f"motion: {{model: {self.motion}, noise: {self.noise}}}", "agents: agents.csv", "step: 1"]
        job += [f"span: [0, {self.steps}]", "observations:"]
        job += [f"- {{sensor: {kind}, file: {kind}.csv, {keys}}}" for kind, keys in sensors.items() if files[kind][1:]]
        folder.mkdir(exist_ok=True)
        (folder / "job.yaml").write_text("\n".join(job) + "\n")
        for name, rows in files.items():
            (folder / f"{name}.csv").write_text("\n".join(rows) + "\n")
