#!/bin/sh
# Runs any hmp command on all the job's ranks, through as many time limits as it takes. Edit a copy, or:
#
#   sbatch -N 2 -n 64 -t 4:00:00 jobs/one.sbatch track ships.csv -o ships.h5
#   sbatch -n 8 jobs/one.sbatch batch --watch inbox -o answers
#
#SBATCH --job-name=hmp
#SBATCH --ntasks=8
#SBATCH --mem-per-cpu=2G
# Two minutes before the time is up, each rank is told to stop at a checkpoint.
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# With Slurm's usual fence, one node can start sending before another is ready, and crash it.
export SLURM_PMIX_FENCE="${SLURM_PMIX_FENCE:-ring}"
trap : USR1
srun --mpi=pmix --kill-on-bad-exit "${HMP:-hmp}" "$@"
status=$?
if [ $status -eq 75 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
