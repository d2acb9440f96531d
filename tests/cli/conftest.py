"""The `hmp` fixture, which runs the program in a test's own folder, and the `data` fixture for real archives."""

import contextlib
import csv
import io
import os
import re
import subprocess
import time
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("HMP", ROOT / "build" / "hmp")).resolve()
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",  # starts in half the time
    "OMPI_MCA_mpi_yield_when_idle": "1",  # ranks outnumber cores
    "HWLOC_COMPONENTS": "-linuxio,-pci,-opencl",  # looking for devices is half of what is left
}
# When a rank exits with an error, mpirun would give the others a second's notice. They have all finished by then.
NO_NOTICE = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}


def wait_until(condition, seconds=60):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return value


class Hmp:
    """Runs hmp in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.program = PROGRAM
        self.environment = os.environ | MPI_ENVIRONMENT

    def command(self, *arguments, ranks=1):
        """The words that start hmp, under mpirun if there is more than one rank."""
        launcher = [os.environ.get("MPIEXEC", "mpirun"), "-q", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
        return [*(launcher if ranks > 1 else []), str(self.program), *map(str, arguments)]

    def __call__(self, *arguments, ranks=1, status=0, env=None, **options):
        """Runs hmp, asserts its exit status, and returns the process. `options` go to subprocess.run."""
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            self.command(*arguments, ranks=ranks),
            env=self.environment | NO_NOTICE | (env or {}),
            encoding="utf-8",
            errors="replace",
            check=False,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    @contextlib.contextmanager
    def started(self, *arguments, ranks=1, **options):
        """Runs hmp in the background. It is ended if it outlasts the block."""
        options = {"cwd": self.folder, "env": self.environment, "stdin": subprocess.DEVNULL} | options
        with subprocess.Popen(self.command(*arguments, ranks=ranks), text=True, **options) as process:
            try:
                yield process
            finally:
                process.terminate()

    def with_own_disk(self, folder, mount_options, script, *arguments, ranks=1):
        """Runs a shell script, in which "$@" runs hmp, with a file system on `folder` that only the script sees."""
        (self.folder / folder).mkdir()
        private = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
        mount = f"mount -t tmpfs -o {mount_options} tmpfs {folder}"
        if subprocess.run([*private, "sh", "-c", mount], cwd=self.folder, capture_output=True, check=False).returncode:
            pytest.skip("a private file system cannot be mounted here")
        words = [*private, "sh", "-c", f"{mount} && {script}", "sh", *self.command(*arguments, ranks=ranks)]
        return subprocess.run(
            words, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=120, check=False
        )

    def bits(self, result):
        """Every column of a result as bytes, except for the table `run`."""
        with h5py.File(self.folder / result) as file:
            tables = {name: table for name, table in file.items() if name != "run"}
            return {
                (name, key): column[:].tobytes()
                for name, table in tables.items()
                for key, column in table.items()
                if "CLASS" not in column.attrs
            }

    def refusal(self, *arguments, **options):
        """Asserts that hmp exits with status 2 and one error, and returns the error."""
        done = self(*arguments, status=2, **options)
        errors = [line for line in done.stderr.splitlines() if line.startswith("hmp: ")]
        assert len(errors) == 1, done.stderr
        return errors[0]

    def table(self, result, name):
        """A table of a result, as a dict of texts for each row."""
        return list(csv.DictReader(io.StringIO(self("export", result, name).stdout)))

    def facts(self, result):
        """The table `run`, as one dict."""
        return {row["key"]: row["value"] for row in self.table(result, "run")}

    def helps(self, *words):
        """The help of the program and of each command under it, by the words that name them."""
        text = self(*words, "--help").stdout
        found = {words: text}
        for name in re.findall(r"^  (\w+) ", text.split("\n\n")[1], re.MULTILINE) if " COMMAND ...\n" in text else []:
            found |= self.helps(*words, name)
        return found

    def write(self, name, content):
        """Makes a file of text or bytes in the folder, and returns its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


@pytest.fixture
def hmp(tmp_path):
    return Hmp(tmp_path)


@pytest.fixture
def data():
    """The folder of real archives that HMP_DATA names."""
    if not os.environ.get("HMP_DATA"):
        pytest.skip("HMP_DATA is not set")
    return Path(os.environ["HMP_DATA"]).resolve()
