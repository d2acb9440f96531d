// Suggests a job's size from its input, and writes its script. What the user asks of sbatch replaces a suggestion.

#include "sbatch_script.h"

#include "command_line.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MEGABYTE = 1 << 20, WARNING_SECONDS = 120, MOST_RESTARTS = 100 };
enum { INPUT_FOR_A_RANK = 32 * MEGABYTE, MOST_RANKS = 1024 };
enum { FILES_FOR_A_RANK = 50, BATCH_FOR_A_RANK = 512 * MEGABYTE, RANKS_OF_A_TASK = 16, MOST_TASKS = 64 };
// The adaptive model, which needs the most, takes 22 times the bytes of a four-column archive.
enum { MEMORY_FOR_A_BYTE = 32, BASE_MEGABYTES = 500 };

typedef struct {
    const hmp_submission *job;
    FILE *out;
    hmp_arena *arena;
} scribe;

const char *hmp_sbatch_option(const hmp_submission *job, const char *name, char letter) {
    const char *value = NULL;
    for (int i = 0; i < job->option_count; i++) {
        const char *word = job->options[i], *next = i + 1 < job->option_count ? job->options[i + 1] : "";
        size_t length = strcspn(word, "=");
        if (letter && word[0] == '-' && word[1] == letter) value = word[2] ? word + 2 : next;
        if (length >= strlen("--xxx") && strncmp(word, "--", 2) == 0 && strncmp(word + 2, name, length - 2) == 0)
            value = word[length] ? word + length + 1 : next;
    }
    return value;
}

static int64_t shares_of(int64_t amount, int64_t share, int64_t most) {
    return HMP_MIN(HMP_MAX((amount + share - 1) / share, 1), most);
}

static void write_size(const scribe *self) {
    const hmp_submission *job = self->job;
    hmp_files inputs = job->survey->inputs;
    bool is_batch = job->survey->kind != HMP_ONE_JOB;
    int64_t total = hmp_stamp_files(inputs).bytes, largest = is_batch ? 0 : total, tasks = 1;
    for (int i = 0; is_batch && i < inputs.count; i++) {
        int64_t bytes = hmp_stamp_files((hmp_files){inputs.paths + i, 1}).bytes;
        largest = HMP_MAX(largest, bytes);
    }
    (void)fprintf(self->out, "# For %d file%s with about %" PRId64 " MB of data\n", inputs.count,
                  hmp_plural((int64_t)inputs.count), shares_of(total, MEGABYTE, INT64_MAX));
    int64_t ranks = shares_of(largest, INPUT_FOR_A_RANK, MOST_RANKS);
    if (is_batch) {
        int64_t wanted = shares_of(inputs.count, FILES_FOR_A_RANK, INT32_MAX) + total / BATCH_FOR_A_RANK;
        ranks = HMP_MAX(ranks, HMP_MIN(wanted, RANKS_OF_A_TASK));
        tasks = shares_of(wanted, ranks, HMP_MIN(MOST_TASKS, HMP_MAX(inputs.count, 1)));
    }
    if (job->survey->kind == HMP_MANY_JOBS && !hmp_sbatch_option(job, "array", 'a'))
        (void)fprintf(self->out, "#SBATCH --array=1-%" PRId64 "\n", tasks);

    const char *stated = hmp_sbatch_option(job, "ntasks", 'n'), *nodes = hmp_sbatch_option(job, "nodes", 'N');
    if (!stated && !hmp_sbatch_option(job, "ntasks-per-node", 0)) {
        ranks = HMP_MAX(ranks, nodes ? strtol(nodes, NULL, 10) : 1);
        (void)fprintf(self->out, "#SBATCH --ntasks=%" PRId64 "\n", ranks);
    } else if (stated) {
        ranks = HMP_MAX(strtol(stated, NULL, 10), 1);
    }
    int64_t share = HMP_MAX(largest / ranks, is_batch ? HMP_MIN(largest, INPUT_FOR_A_RANK) : 0);
    if (!hmp_sbatch_option(job, "mem-per-cpu", 0) &&
        !hmp_sbatch_option(job, "mem-per-gpu", 0)) // each also answers to --mem
        (void)fprintf(self->out, "#SBATCH --mem-per-cpu=%" PRId64 "M\n",
                      BASE_MEGABYTES + MEMORY_FOR_A_BYTE * (share / MEGABYTE));
}

// sbatch reads these lines itself. It knows double quotes and backslashes, and expands nothing.
static void write_options(const scribe *self) {
    for (int i = 0; i < self->job->option_count; i++) {
        const char *word = self->job->options[i];
        bool is_plain = *word && !strpbrk(word, " \t\"'\\#");
        (void)fputs(i == 0 ? "# As asked for\n#SBATCH " : word[0] == '-' ? "\n#SBATCH " : " ", self->out);
        size_t bare = is_plain ? strlen(word) : word[0] == '-' ? strcspn(word, " \t\"'\\#") : 0;
        (void)fprintf(self->out, "%.*s%s", (int)bare, word, is_plain ? "" : "\"");
        for (const char *at = word + bare; *at; at++)
            (void)fprintf(self->out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
        (void)fputs(is_plain ? "" : "\"", self->out);
    }
    if (self->job->option_count) (void)fputc('\n', self->out);
}

static void write_launch(const scribe *self, const char *program) {
    const hmp_submission *job = self->job;
    bool is_array = job->survey->kind == HMP_MANY_JOBS;
    (void)fprintf(self->out,
                  "\n# With Slurm's usual fence, one node can start sending before another is ready, and crash it.\n"
                  "export SLURM_PMIX_FENCE=\"${SLURM_PMIX_FENCE:-ring}\"\n"
                  "# The warning is for the ranks, and must not end this shell.\n"
                  "trap : USR1\n"
                  "srun --mpi=\"${SLURM_MPI_TYPE:-pmix}\" --kill-on-bad-exit %s %s",
                  hmp_shell_word(program, self->arena), hmp_shell_word(job->words[0], self->arena));
    if (is_array)
        (void)fputs(" \\\n    --share \"$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))/$SLURM_ARRAY_TASK_COUNT\""
                    " \\\n   ",
                    self->out);
    for (int i = 1; i < job->word_count; i++)
        (void)fprintf(self->out, " %s", hmp_shell_word(job->words[i], self->arena));
    (void)fputs("\nstatus=$?\n", self->out);
    if (!hmp_sbatch_option(job, "no-requeue", 0)) {
        (void)fprintf(self->out,
                      "\n# hmp has stopped at a checkpoint, and will go on from there.\n"
                      "if [ $status -eq %d ]",
                      HMP_STOPPED);
        if (job->survey->kind != HMP_SERVICE)
            (void)fprintf(self->out, " && [ \"${SLURM_RESTART_COUNT:-0}\" -lt %d ]", MOST_RESTARTS);
        (void)fprintf(self->out, "; then\n    scontrol requeue \"%s\"\nfi\n",
                      is_array ? "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" : "$SLURM_JOB_ID");
    }
    (void)fputs("exit $status\n", self->out);
}

static bool check_options(const hmp_submission *job, hmp_error *error) {
    for (int i = 0; i < job->option_count; i++)
        if (strpbrk(job->options[i], "\n\r"))
            return hmp_fail(error, HMP_BAD_INPUT, "an option for sbatch can't hold a line break: %s", job->options[i]);
    if (job->option_count && job->options[0][0] != '-')
        return hmp_fail(error, HMP_BAD_INPUT, "'%s' is not an option of sbatch; the command goes after --",
                        job->options[0]);
    if (hmp_sbatch_option(job, "wrap", 0)) return hmp_fail(error, HMP_BAD_INPUT, "--wrap would replace the script");
    const char *warning = hmp_sbatch_option(job, "signal", 0);
    if (warning && memchr(warning, 'B', strchr(warning, ':') ? strcspn(warning, ":") : 0))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "--signal=%s would warn only the script, and not the ranks; leave out the B", warning);
    const char *array = hmp_sbatch_option(job, "array", 'a');
    if (array && job->survey->kind != HMP_MANY_JOBS)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "--array is for a batch with no --watch or --share; each task would do this same job");
    if (array && strpbrk(array, ",:"))
        return hmp_fail(error, HMP_BAD_INPUT, "--array must be one range, such as 1-8 or 1-8%%2, not '%s'", array);
    return true;
}

bool hmp_write_script(const hmp_submission *job, hmp_arena *arena, hmp_script *script, hmp_error *error) {
    if (!check_options(job, error)) return false;
    char program[PATH_MAX], *text = NULL;
    size_t length = 0;
    scribe self = {job, realpath("/proc/self/exe", program) ? open_memstream(&text, &length) : NULL, arena};
    if (!self.out) return hmp_fail(error, HMP_FAILED, "cannot write the script: %s", strerror(errno));

    bool is_array = job->survey->kind == HMP_MANY_JOBS, names_log = !hmp_sbatch_option(job, "output", 'o');
    const char *name = hmp_format(arena, "hmp-%s", job->survey->command->name);
    (void)fputs("#!/bin/sh\n", self.out);
    if (!hmp_sbatch_option(job, "job-name", 'J')) (void)fprintf(self.out, "#SBATCH --job-name=%s\n", name);
    if (names_log) (void)fprintf(self.out, "#SBATCH --output=%s-%s.log\n", name, is_array ? "%A_%a" : "%j");
    (void)fputs("# Warn the ranks before the time is up, and keep the log over a restart\n", self.out);
    if (!hmp_sbatch_option(job, "signal", 0)) (void)fprintf(self.out, "#SBATCH --signal=USR1@%d\n", WARNING_SECONDS);
    if (!hmp_sbatch_option(job, "no-requeue", 0)) (void)fputs("#SBATCH --requeue\n", self.out);
    (void)fputs("#SBATCH --open-mode=append\n", self.out);
    write_size(&self);
    write_options(&self);
    write_launch(&self, program);
    bool is_written = fclose(self.out) == 0 || hmp_fail(error, HMP_FAILED, "no memory for the script");
    if (is_written) *script = (hmp_script){hmp_format(arena, "%s", text), names_log && !is_array ? name : NULL};
    free(text);
    return is_written;
}
