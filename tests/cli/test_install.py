"""What `cmake --install` and CPack give, used from outside the tree."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import MPI_ENVIRONMENT, PROGRAM, ROOT

BUILD = PROGRAM.parent


def run(*words, cwd=None, **variables):
    done = subprocess.run(
        words, cwd=cwd, env=os.environ | MPI_ENVIRONMENT | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.rglob("libhmp.so"))


def test_the_program_tracks_and_draws_from_another_folder(prefix, hmp):
    hmp.program = prefix / "bin/hmp"
    hmp("track", prefix / "share/doc/hmp/jobs/examples/gaussian-fixes/job.yaml")
    hmp("plot", "job.h5", "-o", "job.png")
    assert (hmp.folder / "job.png").read_bytes().startswith(b"\x89PNG")


def test_the_library_exports_its_interface_and_nothing_else(prefix, library):
    headers = "".join(path.read_text() for path in (prefix / "include/hmp").iterdir())
    declared = set(re.findall(r"^\w.*\b(hmp_\w+)\(", headers, re.MULTILINE))
    assert set(run("nm", "-D", "--defined-only", "--just-symbols", library).stdout.split()) == declared
    used = {name.split("@")[0] for name in run("nm", "-D", "-u", "--just-symbols", library).stdout.split()}
    assert not used & {"exit", "printf", "fprintf", "puts", "fputs", "fwrite", "perror", "stderr"}


def test_the_headers_are_strict_c_and_cpp(prefix):
    for compiler in (["mpicc", "-xc", "-std=c99"], ["mpicxx", "-xc++", "-DOMPI_SKIP_MPICXX"]):
        flags = ["-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", prefix / "include"]
        run(*compiler, *flags, "-include", "hmp/parallel.h", os.devnull)


def test_the_examples_build_with_find_package(prefix, tmp_path):
    shutil.copytree(prefix / "share/doc/hmp/jobs/examples/library", tmp_path, dirs_exist_ok=True)
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    done = run(tmp_path / "build/bearings")
    gaussian, particles = ([float(n) for n in re.findall(r"\d+\.\d+", line)] for line in done.stdout.splitlines())
    assert gaussian[::2] == pytest.approx([59, 62.5, 21.2], abs=0.2)  # the last bearings cross at (58.8, 61.7)
    assert particles == pytest.approx(gaussian, abs=0.1)
    assert done.stderr == ""

    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n"]
    one, three = (run(*launcher, ranks, tmp_path / "build/long_series").stdout for ranks in "13")
    assert one == three
    assert re.findall(r"step (\d+)", one) == ["1234", "6234", "11234", "16234"]


def test_the_manuals_program_builds_with_pkg_config(library, tmp_path):
    page = (ROOT / "docs/library.md").read_text()
    name, source = re.search(r"```c\n// (\S+)\n(.*?)```", page, re.DOTALL).groups()
    script = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / name).write_text(source)
    paths = {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig"), "LD_LIBRARY_PATH": str(library.parent)}
    assert run("sh", "-ec", script, cwd=tmp_path, **paths).stdout == script.split("# ")[1]


def test_the_man_page_has_every_commands_help(prefix, hmp):
    page = run("groff", "-k", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n", prefix / "share/man/man1/hmp.1")
    assert page.stderr == ""
    words = " ".join(page.stdout.split())
    for command, text in hmp.helps().items():
        assert " ".join(["hmp", *command]) in words
        for part in re.findall(r"--[a-z][a-z-]+|^ +(?:mpirun|hmp) .*", text, re.MULTILINE):
            assert " ".join(part.split()) in words


def test_the_package_names_what_it_needs(tmp_path):
    if not shutil.which("dpkg"):
        pytest.skip("this is not Debian")
    run("cpack", "-B", tmp_path, cwd=BUILD)
    (package,) = tmp_path.glob("hmp_*.deb")
    needs = {need.split()[0] for need in run("dpkg-deb", "--field", package, "Depends").stdout.split(",")}
    assert needs >= {"libcairo2", "fonts-dejavu-core", "openmpi-bin", "libopenmpi3", "libmetis5", "libarchive13"}
    assert not any(need.endswith("-dev") for need in needs)
    contents = run("dpkg-deb", "--contents", package).stdout
    assert all(name in contents for name in ("./usr/bin/hmp", "/libhmp.so", "./usr/share/man/man1/hmp.1"))
