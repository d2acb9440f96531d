"""What every command shares: help, errors, exit statuses and launchers."""

import re

import pytest


@pytest.mark.parametrize("ranks", [1, 3])
def test_help_and_version_are_printed_once(hmp, ranks):
    assert hmp("--help", ranks=ranks).stdout.count("Usage: hmp") == 1
    assert re.fullmatch(r"hmp \d+\.\d+\.\d+\n", hmp("--version", ranks=ranks).stdout)


def test_a_command_is_needed(hmp):
    assert "a command is needed" in hmp.refusal()


def test_control_characters_are_spelt_out(hmp):
    assert r"'a\x1b[2J\x9b\x0aé'" in hmp.refusal("a\x1b[2J\u009b\né")


def test_output_that_cannot_be_written_is_a_failure(hmp):
    with open("/dev/full", "w") as full:
        assert "No space left" in hmp("--help", stdout=full, status=1).stderr


def test_plain_srun_is_refused_by_its_first_task(hmp):
    step = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    assert "--mpi=pmix" in hmp.refusal("--version", env=step | {"SLURM_PROCID": "0"})
    assert hmp("--version", env=step | {"SLURM_PROCID": "1"}, status=2).stderr == ""


@pytest.mark.parametrize("slurm", [{"SLURM_NTASKS": "4"}, {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "1"}])
def test_one_task_under_slurm_runs_alone(hmp, slurm):
    assert hmp("--version", env=slurm | {"SLURM_PROCID": "0"}).stdout.startswith("hmp ")
