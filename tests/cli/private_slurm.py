"""A real Slurm of two nodes, on loopback, that lasts as long as a `with` block."""

import contextlib
import getpass
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
ReturnToService=2
KillWait=5
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=8 RealMemory=16000
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=8 RealMemory=16000
PartitionName=p Nodes=ALL Default=YES State=UP
"""
# Two nodes on one machine can't use shared memory.
MPI_ON_LOOPBACK = {
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
# Slurm can't resolve localhost if 127.0.0.1 is the only address.
OWN_NETWORK = "hostname localhost && ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo up && read end"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Slurm(contextlib.ExitStack):
    def __init__(self, environment):
        super().__init__()
        self.environment = {key: value for key, value in environment.items() if not key.startswith(("SLURM", "SBATCH"))}
        self.environment |= MPI_ON_LOOPBACK | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
        self.entry = []

    def __call__(self, *words, status=0, **options):
        """Runs a program where it can reach this Slurm, and returns the process."""
        words = [*self.entry, *map(str, words)]
        done = subprocess.run(
            words, env=self.environment, capture_output=True, text=True, timeout=120, check=False, **options
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    def job(self, number):
        """What scontrol says of a job."""
        return dict(re.findall(r"(\w+)=(\S*)", self("scontrol", "-o", "show", "job", number).stdout))

    def start_daemon(self, *words, **options):
        daemon = self.enter_context(subprocess.Popen([*self.entry, *words], env=self.environment, **options))
        self.callback(daemon.terminate)
        return daemon

    def keep_to_loopback(self):
        """A network of its own, if it may have one. Otherwise Slurm listens on the address of the host's name."""
        words = ("unshare", "--net", "--uts", "sh", "-c", OWN_NETWORK)
        holder = self.start_daemon(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if holder.stdout.readline():
            self.entry = ["nsenter", "--net", "--uts", "--target", str(holder.pid)]
        elif not socket.gethostbyname(socket.gethostname()).startswith("127."):
            pytest.skip("Slurm can't be kept to loopback here")

    def cancel_jobs(self):
        self("scancel", "--me")
        wait_until(lambda: not self("squeue", "--noheader").stdout)

    def start(self):
        assert shutil.which("slurmctld", path=self.environment["PATH"]), "Slurm is missing: run ./bootstrap test"
        self.keep_to_loopback()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))  # a socket's path must be short
        folder.chmod(0o755)
        for name in ("state", "n1", "n2"):
            (folder / name).mkdir()
        settings = CONFIGURATION.format(folder=folder, user=getpass.getuser(), ports=free_ports(3))
        (folder / "slurm.conf").write_text(settings)
        self.environment["SLURM_CONF"] = str(folder / "slurm.conf")

        self("mungekey", "--create", "--keyfile", folder / "munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.start_daemon("munged", "--foreground", f"--socket={folder}/munge.sock", *files)
        wait_until((folder / "munge.pid").exists)
        self.start_daemon("slurmctld", "-D", "-c")
        for node in ("n1", "n2"):
            self.start_daemon("slurmd", "-D", "-N", node)
        wait_until(lambda: self("sinfo", "-hN", "-o", "%t", status=None).stdout.split() == ["idle", "idle"])
        self.callback(self.cancel_jobs)
