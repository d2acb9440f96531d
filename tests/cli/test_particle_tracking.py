"""Tracking by particles, against a plain simulation of each scene with many more of them."""

from dataclasses import dataclass, field

import numpy as np
import pytest

PARTICLES = ("--messages", "particles")


@dataclass
class Scene:
    """Agents are numbered, and times are 0, 1, 2... A prior is x, y, sd; an agent in `static` does not move."""

    priors: list
    steps: int
    noise: float
    velocity_sd: float = 0  # if not 0, the motion is constant velocity
    static: tuple = ()
    walls: list = field(default_factory=list)
    fixes: list = field(default_factory=list)  # agent, time, x, y, sd
    ranges: list = field(default_factory=list)  # agent, other, time, range, sd
    contacts: list = field(default_factory=list)  # agent, other, time
    reach: float = 0
    silence: bool = False  # of agent 0's detector

    def write(self, hmp):
        def table(name, heading, rows):
            hmp.write(name, "\n".join([heading, *(",".join(map(str, row)) for row in rows)]) + "\n")
            return name

        agents = []
        for number, prior in enumerate(self.priors):
            moves = number not in self.static
            velocity = (0, 0, self.velocity_sd) if moves and self.velocity_sd else ("", "", "")
            agents.append((number, 0, *prior, *velocity, "" if moves else "static", str(number == 0).lower()))
        job = [
            f"motion: {{model: {'constant_velocity' if self.velocity_sd else 'random_walk'}, noise: {self.noise}}}",
            f"agents: {table('agents.csv', 'agent,time,x,y,sd,vx,vy,velocity_sd,motion,detector', agents)}",
            f"step: 1\nspan: [0, {self.steps - 1}]",
            *([f"map: {table('walls.csv', 'x1,y1,x2,y2', self.walls)}"] if self.walls else []),
            "queries: [{name: north, agent: 0, inside: [[-999, 0], [999, 0], [999, 999], [-999, 999]]}]",
            "observations:",
        ]
        for sensor, heading, rows in [
            ("position", "agent,time,x,y,sd", self.fixes),
            ("range", "agent,other,time,range,sd", self.ranges),
            (
                f"proximity, range: {self.reach}, silence: {str(self.silence).lower()}",
                "agent,other,time",
                self.contacts,
            ),
        ]:
            if rows:
                job.append(f"- {{sensor: {sensor}, file: {table(sensor[:5] + '.csv', heading, rows)}}}")
        hmp.write("job.yaml", "\n".join(job) + "\n")

    def is_blocked(self, start, end):
        """Places are complex numbers."""
        blocked = np.zeros(len(start), bool)
        for x1, y1, x2, y2 in self.walls:
            a, b = ((place - complex(x1, y1)) / complex(x2 - x1, y2 - y1) for place in (start, end))
            along = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
            blocked |= (a.imag * b.imag < 0) & (along >= 0) & (along <= 1)
        return blocked

    def move(self, place, velocity, normal):
        place, velocity, waiting = place.copy(), velocity.copy(), np.arange(len(place))
        for _ in range(2000):
            kick = self.noise * normal(len(waiting))
            end = place[waiting] + kick
            if self.velocity_sd:
                end += velocity[waiting] - kick / 2 + self.noise * normal(len(waiting)) / 12**0.5
            free = ~self.is_blocked(place[waiting], end)
            place[waiting[free]] = end[free]
            velocity[waiting[free]] += kick[free]
            waiting = waiting[~free]
            if not len(waiting):
                break
        return place, velocity

    def likelihood(self, now, places):
        errors = [(abs(places[a] - complex(x, y)), sd, 2) for a, t, x, y, sd in self.fixes if t == now]
        errors += [(abs(places[a] - places[b]) - r, sd, 1) for a, b, t, r, sd in self.ranges if t == now]
        weights = np.ones(places.shape[1])
        for error, sd, axes in errors:
            weights *= np.exp(-((error / sd) ** 2) / 2) / (2 * np.pi * sd**2) ** (axes / 2)
        near = {(a, b) for a, b, t in self.contacts if t == now}
        for a, b in near | {(0, other) for other in range(1, len(places)) if self.silence}:
            weights *= (abs(places[a] - places[b]) < self.reach) == ((a, b) in near)
        return weights

    def simulate(self, count):
        """Samples of each mode, as [time][agent, sample], and the log evidence."""
        random = np.random.default_rng(0)

        def normal(size):
            return random.standard_normal(2 * size).view(complex)

        places = np.array([complex(x, y) + sd * normal(count) for x, y, sd in self.priors])
        velocities = np.array([self.velocity_sd * normal(count) for _ in self.priors])
        filtered, parents, log_evidence = [], [], 0
        for now in range(self.steps):
            for agent in set(range(len(places))) - set(self.static) if now else ():
                places[agent], velocities[agent] = self.move(places[agent], velocities[agent], normal)
            reached = np.cumsum(self.likelihood(now, places))
            log_evidence += np.log(reached[-1] / count)
            parents.append(np.searchsorted(reached, (np.arange(count) + 0.5) * reached[-1] / count))
            places, velocities = places[:, parents[-1]], velocities[:, parents[-1]]
            filtered.append(places.copy())
        smoothed, ancestors = [], np.arange(count)
        for now in reversed(range(self.steps)):
            smoothed.insert(0, filtered[now][:, ancestors])
            ancestors = parents[now][ancestors]
        return {"filter": filtered, "smooth": smoothed}, log_evidence


def worst_errors(hmp, samples):
    """In a mean, over its sd; in a variance, over itself; and in a probability."""
    errors = []
    for row in hmp.table("job.h5", "tracks"):
        places = samples[int(row["time"])][int(row["agent"])]
        for axis, values in ("x", places.real), ("y", places.imag):
            if (variance := values.var()) > 1e-12:
                shift = (float(row[axis]) - values.mean()) / variance**0.5
                errors.append((shift, float(row[f"var_{axis}"]) / variance - 1, 0))
    for row in hmp.table("job.h5", "queries"):
        errors.append((0, 0, float(row["probability"]) - (samples[int(row["time"])][0].imag > 0).mean()))
    return np.abs(errors).max(0)


DOORS = [(0, -99, 0, -7), (0, -3, 0, 2), (0, 5, 0, 99)]
SCENES = {
    "doors": Scene([(-4, 0, 1)], 6, 2.5, walls=DOORS, fixes=[(0, 5, 4, 0, 2)]),
    "doors with velocity": Scene([(-2, 0, 1)], 3, 3, 0.5, walls=DOORS, fixes=[(0, 2, 4, 0, 3)]),
    "mirror": Scene(
        [(0, 3, 8), (-10, 0, 0), (10, 0, 0)],
        4,
        1,
        static=(1, 2),
        ranges=[(0, beacon, t, 13 + t * (beacon - 1.5), 1) for beacon in (1, 2) for t in range(4)],
    ),
    "silence": Scene([(0, 0, 1), (7, 2, 4)], 5, 1.5, contacts=[(0, 1, 3), (0, 1, 4)], reach=6, silence=True),
}


@pytest.mark.parametrize("name", SCENES)
def test_agrees_with_simulation(hmp, name):
    SCENES[name].write(hmp)
    samples, log_evidence = SCENES[name].simulate(200_000)
    for mode in "smooth", "filter":
        hmp("track", "job.yaml", "--mode", mode, *PARTICLES, "--particles", 30000)
        assert (worst_errors(hmp, samples[mode]) < (0.12, 0.15, 0.04)).all()
        assert float(hmp.facts("job.h5")["log_evidence"]) == pytest.approx(log_evidence, abs=0.1)


def test_says_when_there_are_too_few(hmp):
    SCENES["mirror"].write(hmp)
    assert "particles" in hmp("track", "job.yaml", *PARTICLES, "--particles", 12, status=3).stderr


def test_seed_changes_the_draws_and_ranks_do_not(hmp):
    SCENES["silence"].write(hmp)

    def tracks(seed, ranks=1):
        hmp("track", "job.yaml", *PARTICLES, "--particles", 4000, "--parts", 2, "--seed", seed, ranks=ranks)
        return hmp.table("job.h5", "tracks")

    assert tracks(1) == tracks(1, ranks=2) != tracks(2)
