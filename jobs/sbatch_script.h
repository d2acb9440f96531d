// The sbatch script that runs an hmp command.
#pragma once

#include "command.h"

typedef struct {
    const char **options; // the user's own, for sbatch
    int option_count;
    const char **words; // the command, without "hmp"
    int word_count;
    const hmp_receipt *survey; // of that command
} hmp_submission;

typedef struct {
    const char *text;
    const char *log; // the name of its log, before the job's number; NULL if the user named it, or there are several
} hmp_script;

// The value of one of sbatch's options, or NULL if the user did not give it. Its name may have been cut short.
const char *hmp_sbatch_option(const hmp_submission *job, const char *name, char letter);

bool hmp_write_script(const hmp_submission *job, hmp_arena *arena, hmp_script *script, hmp_error *error);
