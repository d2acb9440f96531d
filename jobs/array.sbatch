#!/bin/sh
# Shares a batch among the tasks of a job array. The last task to finish writes the index. Edit a copy, or:
#
#   sbatch --array=1-20 -t 4:00:00 jobs/array.sbatch 2020/ -o tracks --step 10min
#
#SBATCH --job-name=hmp-batch
#SBATCH --array=1-4
#SBATCH --ntasks=8
#SBATCH --mem-per-cpu=2G
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# With Slurm's usual fence, one node can start sending before another is ready, and crash it.
export SLURM_PMIX_FENCE="${SLURM_PMIX_FENCE:-ring}"
trap : USR1
share=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))/$SLURM_ARRAY_TASK_COUNT
srun --mpi=pmix --kill-on-bad-exit "${HMP:-hmp}" batch --share "$share" "$@"
status=$?
if [ $status -eq 75 ]; then
    # One task's SLURM_JOB_ID is that of the whole array.
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit $status
