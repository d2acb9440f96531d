"""`hmp infer` on g2o files."""

import gzip
import itertools

import numpy as np
import pytest

EDGE = "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n"
INFORMATION = np.array([[400, 30, -20], [30, 200, 50], [-20, 50, 900]])


def between(a, b):
    c, s = np.cos(a[2]), np.sin(a[2])
    dx, dy, turn = b - a
    return np.array([c * dx + s * dy, c * dy - s * dx, np.arctan2(np.sin(turn), np.cos(turn))])


def spiral(count=40):
    """The edges of three laps, with loops closed between them."""
    random = np.random.default_rng(1)
    angle = np.arange(count) * 2 * np.pi / 13
    poses = np.column_stack([(3 + angle / 9) * np.cos(angle), (3 + angle / 9) * np.sin(angle), angle + 1.5])
    pairs = [(i, i + 1) for i in range(count - 1)] + [(i + 13, i) for i in range(0, count - 13, 2)]
    return [(i, j, between(poses[i], poses[j]) + random.normal(0, 0.04, 3)) for i, j in pairs]


def text_of(edges):
    upper = INFORMATION[np.triu_indices(3)]
    return "".join(f"EDGE_SE2 {i} {j} {' '.join(map(str, [*move, *upper]))}\n" for i, j, move in edges)


def columns(hmp, *names):
    return np.array([[float(row[name]) for name in names] for row in hmp.table("out.h5", "poses")])


def test_poses_and_covariances_match_a_dense_fit(hmp):
    edges, root = spiral(), np.linalg.cholesky(INFORMATION).T
    hmp("infer", hmp.write("a.g2o", text_of(edges)), "-o", "out.h5")
    point = columns(hmp, "x", "y", "heading").ravel()

    def residuals(values):
        poses = values.reshape(-1, 3)
        return np.concatenate([root @ between(move, between(poses[i], poses[j])) for i, j, move in edges])

    steps = 1e-6 * np.eye(len(point))[3:]
    jacobian = np.array([residuals(point + step) - residuals(point - step) for step in steps]).T / 2e-6
    covariance = np.linalg.inv(jacobian.T @ jacobian)
    assert abs(covariance @ jacobian.T @ residuals(point)).max() < 1e-4
    assert float(hmp.facts("out.h5")["chi2"]) == pytest.approx(sum(residuals(point) ** 2))
    assert sum(residuals(point) ** 2) < 100
    blocks = [covariance[i : i + 3, i : i + 3][np.triu_indices(3)] for i in range(0, len(covariance), 3)]
    found = columns(hmp, "var_x", "cov_x_y", "cov_x_heading", "var_y", "cov_y_heading", "var_heading")
    assert found[1:] == pytest.approx(np.array(blocks), rel=1e-3, abs=1e-5)
    variances = [float(row["variance"]) for row in hmp.table("out.h5", "estimates")]
    assert variances == list(found[:, [0, 3, 5]].ravel())


def test_guesses_packing_and_ranks_change_nothing(hmp):
    text = text_of(spiral())
    guesses = "".join(f"VERTEX_SE2 {i} {i * 7 % 5} {-i} {i * i % 6}\n" for i in range(40))
    hmp("infer", hmp.write("a.g2o", text), "-o", "a.h5")
    saved = ("\ufeff# guessed\n" + guesses + text).replace("\n", "\r\n")
    hmp("infer", hmp.write("b.g2o.gz", gzip.compress(saved.encode())), "-o", "b.h5", ranks=2)
    first, second = hmp.bits("a.h5"), hmp.bits("b.h5")
    assert {key for key in first | second if first[key] != second[key]} == {("inputs", "file"), ("edges", "line")}
    assert hmp.table("b.h5", "edges")[0]["line"] == "42"


@pytest.mark.parametrize("seed", [7, 8, 9])  # the first start fails on 8
def test_landmarks_put_right_headings_that_odometry_has_lost(hmp, seed):
    random = np.random.default_rng(seed)
    angle = np.arange(400) / 8
    poses = np.column_stack([8 * np.cos(angle), 8 * np.sin(angle), angle + np.pi / 2])
    text = "".join(
        f"EDGE_SE2 {i} {i + 1} {' '.join(map(str, random.normal(between(a, b), (0.05, 0.05, 0.2))))} 400 0 0 400 0 25\n"
        for i, (a, b) in enumerate(itertools.pairwise(poses))
    )
    for mark, place in enumerate(poses[:50:4] * 1.1, len(poses)):
        for i in np.flatnonzero(np.hypot(*(poses - place).T[:2]) < 3):
            x, y = random.normal(between(poses[i], place)[:2], 0.1)
            text += f"EDGE_SE2_XY {i} {mark} {x} {y} 100 0 100\n"
    hmp("infer", hmp.write("a.g2o", text), "-o", "out.h5")
    assert float(hmp.facts("out.h5")["chi2"]) < 1.2 * 2 * text.count("EDGE_SE2_XY")


def test_a_fixed_vertex_places_poses_and_landmarks(hmp):
    text = f"VERTEX_SE2 1 10 20 {np.pi / 2}\nFIX 1\n{EDGE}EDGE_SE2_XY 1 7 2 0 4 0 16\n"
    hmp("infer", hmp.write("a.g2o", text), "-o", "out.h5")
    assert columns(hmp, "variable", "x", "y") == pytest.approx(np.array([[0, 10, 19], [1, 10, 20], [7, 10, 22]]))
    assert columns(hmp, "var_x", "var_y")[2] == pytest.approx([1 / 16, 1 / 4])
    assert len(hmp.table("out.h5", "estimates")) == 8


def test_a_pose_that_is_not_determined_is_reported(hmp):
    text = "EDGE_SE2_XY 0 7 2 0 1 0 1\nEDGE_SE2_XY 1 7 1 1 1 0 1\n"
    assert "do not determine vertex 1" in hmp("infer", hmp.write("a.g2o", text), status=3).stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("EDGE_SE2 1 2 1 0 0 1 0 0 1 0", "ends before"),
        ("EDGE_SE2 1 2 1 0 0 1 0 0 1 0 1 5", "end of the line"),
        ("EDGE_SE2 1 2 nan 0 0 1 0 0 1 0 1", "finite number"),
        ("EDGE_SE2 1 2 1 0 0 1 5 0 1 0 1", "not positive"),
        ("EDGE_SE2 1 1 1 0 0 1 0 0 1 0 1", "to itself"),
        ("VERTEX_SE3:QUAT 0 0 0 0 0 0 0 1", "2-D graph"),
        ("VERTEX_XY 1 0 0", "is a pose on line 1"),
        ("FIX 9", "no line says where"),
    ],
)
def test_a_bad_line_is_named(hmp, line, cause):
    message = hmp.refusal("infer", hmp.write("a.g2o", f"{EDGE}{line}\n{EDGE}"))
    assert cause in message
    assert "a.g2o, line 2" in message


@pytest.mark.parametrize(("name", "chi2"), [("intel", 45.005), ("manhattan", 3549.04), ("city10000", 511.985)])
def test_published_graphs(hmp, data, name, chi2):
    hmp("infer", data / "g2o" / f"{name}.g2o", "-o", "out.h5")
    assert float(hmp.facts("out.h5")["chi2"]) == pytest.approx(chi2, rel=1e-4)
