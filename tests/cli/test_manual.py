"""The commands that the README, the docs and the help show must work, and what they name must exist.

A page's commands run in order, in a folder that has the files of manual_files.py. They are run as they are written,
except that simulations are smaller, there are at most two ranks, and `sbatch` only takes the script.
"""

import os
import re
import shutil
import subprocess

import manual_files
import pytest
from conftest import NO_NOTICE, PROGRAM, ROOT, Hmp, wait_until

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^(?: *|\$ )((?:mpirun -n \d+ )?(?:build/)?hmp [a-z-].*)", re.MULTILINE)
CODE = re.compile(r"^```(?:sh|console)?\n(.*?)^```$|^```\w+\n.*?^```$|(^    (?:mpirun|hmp) [^\n]*)", re.M | re.S)
LARGEST = {"--agents": 12, "--steps": 20, "--side": 8}
# Those of mpirun, sbatch and the benchmarks.
OPTIONS_OF_OTHERS = ["--mca", "--ntasks", "--mem-per-cpu", "--signal", "--requeue", "--repeats"]
TOOLS = {
    "mpirun": f'shift 2; exec {shutil.which("mpirun")} -q --oversubscribe --bind-to none -n 2 "$@"',
    "sbatch": "sh -n && echo 1",
}


def code_of(page):
    return "\n".join(block or line for block, line in CODE.findall(page.read_text()))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    hmp = Hmp(tmp_path_factory.mktemp("files"))
    manual_files.write_all(hmp)
    for name, script in TOOLS.items():
        hmp.write(f"build/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    (hmp.folder / "build/hmp").symlink_to(PROGRAM)
    for name in "jobs", "tests":
        (hmp.folder / name).symlink_to(ROOT / name)
    return hmp.folder


@pytest.fixture(scope="module")
def helps(tmp_path_factory):
    return Hmp(tmp_path_factory.mktemp("help")).helps()


def run_commands(commands, files, hmp):
    shutil.copytree(files, hmp.folder, symlinks=True, dirs_exist_ok=True)
    environment = hmp.environment | NO_NOTICE | {"PATH": f"{hmp.folder / 'build'}{os.pathsep}{os.environ['PATH']}"}
    options = {"cwd": hmp.folder, "env": environment, "stdin": subprocess.DEVNULL}
    for shown in commands:
        line = re.sub(r"(--\w+) (\d+)\b", lambda m: f"{m[1]} {min(int(m[2]), LARGEST.get(m[1], int(m[2])))}", shown)
        if "--watch" not in line:
            done = subprocess.run(["sh", "-c", line], capture_output=True, text=True, timeout=120, **options)
            assert done.returncode == 0, f"{shown}\n{done.stderr}"
            continue
        with subprocess.Popen(["sh", "-c", f"exec {line}"], **options) as service:
            try:
                wait_until(lambda: service.poll() is not None or (hmp.folder / "answers/ships.h5").exists())
                assert service.poll() is None, shown
            finally:
                service.terminate()


@pytest.mark.parametrize("page", [page for page in PAGES if COMMAND.search(code_of(page))], ids=lambda page: page.stem)
def test_a_pages_commands_work(page, files, hmp):
    run_commands(COMMAND.findall(code_of(page)), files, hmp)


def test_every_commands_help_has_examples_that_work(helps, files, tmp_path):
    for words, text in helps.items():
        examples = [re.split(r"\s{2,}", line)[0] for line in COMMAND.findall(text.partition("\nExample")[2])]
        assert any(" ".join(["hmp", *words]) in example for example in examples), f"{words} has no example"
        run_commands(examples, files, Hmp(tmp_path / "-".join(["hmp", *words])))


def test_the_readme_gets_from_a_clone_to_a_picture_in_three_commands(files, hmp):
    build, *commands = re.search(r"```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1].splitlines()
    assert build.startswith("./bootstrap build") and len(commands) == 2
    run_commands(["rm ships.h5", *commands], files, hmp)
    assert (hmp.folder / "ships.png").read_bytes().startswith(b"\x89PNG")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_what_a_page_names_exists(page, helps):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{path}#{anchor}"
    for path in re.findall(
        r"(?<![\w/.-])((?:src|io|jobs|tests|cluster|partition|library|explain|plot)/[\w/.-]*\w)", text
    ):
        assert (ROOT / path).exists(), path
    usage = subprocess.run([ROOT / "bootstrap", "--help"], capture_output=True, text=True, check=True).stdout
    for command in re.findall(r"\./bootstrap (\w+)", text):
        assert f"\n  {command} " in usage
    known = " ".join([*helps.values(), *OPTIONS_OF_OTHERS])
    for option in re.findall(r"`(--[a-z][a-z-]*)", text):
        assert re.search(rf"{option}(?![\w-])", known), option


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(([^)#]+)", PAGES[0].read_text())
    assert {str(page.relative_to(ROOT)) for page in PAGES[1:]} <= set(linked)
