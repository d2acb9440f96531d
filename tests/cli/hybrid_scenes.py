"""Hybrid tracking scenes that are simulated from the very model that they state, so that the truth is known.

A scene is some independent copies of a small story, each with agents of its own.
"""

import collections
import dataclasses
import json

import h5py
import numpy as np

HEADINGS = {
    "agents": "agent,time,x,y,sd,vx,vy,velocity_sd,motion,detector",
    "position": "agent,time,x,y",
    "range": "agent,other,time,range",
    "proximity": "agent,other,time",
    "map": "x1,y1,x2,y2",
}
LENGTHS = {"x", "y", "sd", "vx", "vy", "velocity_sd", "range", "x1", "y1", "x2", "y2", "noise", "within"}
AXES = {"x": 0, "x1": 0, "x2": 0, "y": 1, "y1": 1, "y2": 1}
DOORS = [(0, -1e4, 0, -6), (0, -2, 0, 3), (0, 7, 0, 1e4)]


@dataclasses.dataclass
class Frame:
    """How a scene is written down: a length is multiplied by `unit`, and places and times are then moved."""

    unit: float = 1
    origin: tuple = (0, 0)
    epoch: int = 0

    def apply(self, key, value):
        if isinstance(value, dict):
            return {name: self.apply(name, inner) for name, inner in value.items()}
        if key == "inside":
            return [[self.apply("x", x), self.apply("y", y)] for x, y in value]
        if isinstance(value, list):
            return [self.apply(key, inner) for inner in value]
        if key in LENGTHS and value != "":
            return float(value * self.unit + (self.origin[AXES[key]] if key in AXES else 0))
        return value + self.epoch if key == "time" else value


class Scene:
    def __init__(self, story, copies, steps, seed=0):
        self.random = np.random.default_rng(seed)
        self.steps, self.start = steps, 0
        self.job, self.sensors, self.truth = {"step": 1}, {}, {}
        self.rows = collections.defaultdict(list)
        for copy in range(copies):
            story(self, f"c{copy}")

    def times(self):
        return range(self.start, self.start + self.steps)

    def walker(self, name, centre, sd, noise, allows=None, detector=False):
        """A random walk. A move that `allows` refuses is drawn again."""
        self.job["motion"] = {"model": "random_walk", "noise": noise}
        self.rows["agents"].append((name, self.start, *centre, sd, "", "", "", "", str(detector).lower()))
        path = self.random.normal(0, noise, (self.steps, 2))
        path[0] = self.random.normal(centre, sd)
        for step in range(1, self.steps if allows else 0):
            while not allows(path[:step].sum(0), path[step]):
                path[step] = self.random.normal(0, noise, 2)
        self.truth[name] = self.start, path.cumsum(0)
        return self.truth[name][1]

    def cruiser(self, name, sd, velocity_sd, noise):
        self.job["motion"] = {"model": "constant_velocity", "noise": noise}
        self.rows["agents"].append((name, self.start, 0, 0, sd, 0, 0, velocity_sd, "", "false"))
        kicks, rest = self.random.normal(0, noise, (2, self.steps, 2))
        kicks[0] = self.random.normal(0, velocity_sd, 2)
        moves = kicks.cumsum(0) - kicks / 2 + rest / np.sqrt(12)
        moves[0] = self.random.normal(0, sd, 2)
        self.truth[name] = self.start, moves.cumsum(0)
        return self.truth[name][1]

    def errors(self, sensor, shape):
        """Noise for some rows of a sensor, with its outliers."""
        model = self.sensors[sensor]
        wild = model.get("outliers", {"probability": 0, "sd": 0})
        sds = np.where(self.random.random((shape[0], 1)) < wild["probability"], wild["sd"], model["sd"])
        return sds * self.random.normal(size=shape)

    def fix(self, name, path, every=1, **model):
        self.sensors["position"] = model
        seen = path + self.errors("position", path.shape)
        rows = [(name, time, *place) for time, place in zip(self.times(), seen, strict=True)]
        self.rows["position"] += rows[::-every][::-1]

    def measure(self, name, path, beacons, **model):
        if not self.sensors.get("range"):
            self.rows["agents"] += [(f"b{i}", "", *at, 0, "", "", "", "static", "") for i, at in enumerate(beacons)]
        self.sensors["range"] = model
        for i, beacon in enumerate(beacons):
            ranges = np.hypot(*(path - beacon).T) + self.errors("range", (self.steps, 1))[:, 0]
            self.rows["range"] += [(name, f"b{i}", *row) for row in zip(self.times(), ranges, strict=True)]

    def write(self, folder, frame=None, shuffles=False):
        frame = frame or Frame()
        for name, rows in self.rows.items():
            keys = HEADINGS[name].split(",")
            lines = [
                ",".join(str(frame.apply(k, v)) if v != "" else "" for k, v in zip(keys, row, strict=True))
                for row in rows
            ]
            if shuffles:
                self.random.shuffle(lines)
            (folder / f"{name}.csv").write_text("\n".join([HEADINGS[name], *lines, ""]))
        job = self.job | {name: f"{name}.csv" for name in ("agents", "map") if name in self.rows}
        job["observations"] = [{"sensor": name, "file": f"{name}.csv"} | model for name, model in self.sensors.items()]
        (folder / "job.yaml").write_text(json.dumps(frame.apply("job", job)))
        return folder / "job.yaml"

    def squared_errors(self, result):
        """For each agent, the squared Mahalanobis distance of the truth at each of its times."""
        with h5py.File(result) as file:
            names = [b"".join(letters).decode() for letters in file["agents/agent"][:]]
            agent, x, y, xx, yy, xy = (
                file["tracks"][key][:] for key in ("agent", "x", "y", "var_x", "var_y", "cov_x_y")
            )
        found = {}
        for name, first, count in zip(names, *np.unique(agent, return_index=True, return_counts=True)[1:], strict=True):
            if name in self.truth:
                at = slice(first, first + count)
                dx, dy = x[at] - self.truth[name][1][:, 0], y[at] - self.truth[name][1][:, 1]
                found[name] = (yy[at] * dx**2 - 2 * xy[at] * dx * dy + xx[at] * dy**2) / (xx[at] * yy[at] - xy[at] ** 2)
        return found


def outliers(scene, name):
    scene.fix(name, scene.cruiser(name, 100, 20, 2), sd=5, outliers={"probability": 0.15, "sd": 300})


def ranges(scene, name):
    scene.measure(name, scene.walker(name, (0, 0), 20, 1), [(-60, -40), (60, -40), (0, 60)], sd=0.5)


def mirror(scene, name):
    scene.measure(name, scene.walker(name, (0, 5), 25, 1), [(-20, 0), (20, 0)], sd=0.5)


def near_mirror(scene, name):
    """The beacons are nearly in line, so the mirror image is a valley of its own, and a worse one."""
    scene.measure(name, scene.walker(name, (0, 5), 25, 1), [(-60, 0), (0, 2), (60, 0)], sd=0.5)


def cruising_mirror(scene, name):
    scene.measure(name, scene.cruiser(name, 20, 0.2, 0.004), [(-60, 0), (0, 2), (60, 0)], sd=0.5)


def beacons_in_turn(scene, name):
    """It hears two of four at a time, so the line of its mirror image keeps changing."""
    scene.measure(name, scene.walker(name, (0, 0), 20, 1), [(-60, -40), (60, -40), (60, 40), (-60, 40)], sd=0.5)
    scene.rows["range"] = [row for row in scene.rows["range"] if (int(row[1][1:]) - row[2] // 400) % 4 < 2]


def ring(scene, name):
    scene.measure(name, scene.walker(name, (30, 0), 20, 0.3), [(0, 0)], sd=0.5)


def convoy(scene, name, bystanders=0):
    """The follower has ranges to just the leader and one beacon. Each bystander is seen once, at the start."""
    beacons = [(-60, -40), (60, -40), (0, 60)]
    leader, follower = scene.walker(f"{name}-a", (0, 0), 20, 1), scene.walker(f"{name}-b", (10, 0), 20, 1)
    scene.measure(f"{name}-a", leader, beacons, sd=0.5)
    scene.measure(f"{name}-b", follower, beacons[:1], sd=0.5)
    gaps = np.hypot(*(leader - follower).T) + scene.errors("range", (scene.steps, 1))[:, 0]
    scene.rows["range"] += [(f"{name}-a", f"{name}-b", *row) for row in zip(scene.times(), gaps, strict=True)]
    for i in range(bystanders):
        scene.rows["agents"].append((f"{name}-c{i}", scene.start, 90, i, 0.1, "", "", "", "", "false"))
        scene.rows["range"].append((f"{name}-a", f"{name}-c{i}", scene.start, np.hypot(*(leader[0] - (90, i)))))


def wild_ranges(scene, name):
    beacons = [(-60, -40), (60, -40), (0, 60)]
    path = scene.walker(name, (0, 0), 20, 1)
    scene.measure(name, path, beacons, sd=0.5, outliers={"probability": 0.1, "sd": 10})


def outliers_and_ranges(scene, name):
    path = scene.cruiser(name, 100, 20, 2)
    scene.fix(name, path, sd=5, outliers={"probability": 0.15, "sd": 300})
    scene.measure(name, path, [(50, 0)], sd=3)


def identities(scene, name, sd=10, wrong=0.3):
    """Each copy has a time of its own, since a report may be of any live agent."""
    paths = np.array([scene.walker(f"{name}-{i}", (10 * i, 0), sd, 0.5) for i in range(3)])
    for label in range(3):
        sources = (label + scene.random.choice(3, scene.steps, p=[1 - wrong, wrong / 2, wrong / 2])) % 3
        scene.fix(f"{name}-{label}", paths[sources, range(scene.steps)], sd=1, wrong_identity=wrong)
    scene.start += scene.steps


def contacts(scene, name, silence=False, every=8, **model):
    guard, visitor = f"{name}-guard", f"{name}-visitor"
    paths = [scene.walker(guard, (0, 0), 1, 2, detector=True), scene.walker(visitor, (8, 0), 6, 2)]
    scene.fix(guard, paths[0], sd=1, **model)
    scene.fix(visitor, paths[1], every, sd=1, **model)
    scene.sensors["proximity"] = {"range": 10, "silence": silence}
    near = np.hypot(*(paths[0] - paths[1]).T) < 10
    scene.rows["proximity"] += [
        (guard, visitor, time) for time, is_near in zip(scene.times(), near, strict=True) if is_near
    ]
    scene.start += scene.steps


def silence(scene, name):
    contacts(scene, name, silence=True)


def walls(scene, name, every=6, **model):
    def allows(place, move):
        height = place[1] - place[0] * move[1] / move[0]
        return place[0] * (place[0] + move[0]) > 0 or not any(low < height < high for _, low, _, high in DOORS)

    scene.rows["map"] = DOORS
    scene.fix(name, scene.walker(name, (-2, 0), 1, 2, allows), every, sd=1, **model)


def corridor(scene, name):
    """It is always near a wall, so the work grows with the steps. In the open, that depends on where it strays."""
    scene.rows["map"] = [(x, -1e4, x, 1e4) for x in (-12, 12)]
    path = scene.walker(name, (-2, 0), 1, 2, lambda place, move: abs(place[0] + move[0]) < 12)
    scene.fix(name, path, 6, sd=1)


def wild_mirror(scene, name):
    path = scene.walker(name, (0, 25), 25, 0.3)
    scene.measure(name, path, [(-20, 0), (20, 0)], sd=0.5, outliers={"probability": 0.1, "sd": 10})


def wild_silence(scene, name):
    contacts(scene, name, silence=True, every=2, outliers={"probability": 0.15, "sd": 300})


def wild_walls(scene, name):
    walls(scene, name, every=2, outliers={"probability": 0.15, "sd": 300})
