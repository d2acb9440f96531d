// What a command of the hmp program is. Each has a file of its own, and a line in the list in main.c.
#pragma once

#include "base/monitor.h"
#include "io/batch/ledger.h"
#include "io/files/file_stamps.h"
#include "io/text/value_text.h"

// A list of these ends with a zeroed one.
typedef struct {
    const char *name;           // without the dashes
    const char *placeholder;    // for its value, in the help
    const hmp_value_type *type; // NULL if it takes no value
    const char *help;
    char letter; // its short form, if it has one
} hmp_option;

typedef struct {
    const hmp_option *option;
    const char *text;
} hmp_given_option;

typedef struct hmp_command hmp_command;

// What a command tells another that has called it.
typedef struct {
    bool is_survey; // set by the caller: check the call and list its inputs, but do no work
    const hmp_command *command;
    enum { HMP_ONE_JOB, HMP_MANY_JOBS, HMP_SERVICE } kind;
    hmp_files inputs; // in the call's arena
    hmp_job_counts counts;
} hmp_receipt;

// One use of a command. The number of operands and the options' values have been checked.
typedef struct {
    const hmp_team *team;
    hmp_monitor *monitor;
    hmp_arena *arena; // lasts as long as the call
    const char *line; // the whole command, quoted for a shell
    const char **operands;
    int operand_count;
    hmp_given_option *options; // in the order given
    int option_count;
    const hmp_command *command;
    hmp_receipt *receipt; // NULL unless another command is the caller
} hmp_call;

enum { HMP_OPTION_LISTS = 4, HMP_ANY_NUMBER = INT32_MAX };

struct hmp_command {
    const char *name;
    const char *summary;  // one line
    const char *operands; // as the help shows them: "RESULT.h5 TABLE"
    int fewest_operands, most_operands;
    const hmp_option *options[HMP_OPTION_LISTS]; // its own list, and those that it shares; all have --help and --quiet
    const char *details;                         // ends the help, with examples
    const hmp_command *const *passes_to;         // commands whose options it takes too, ended by NULL
    bool takes_any_words;                        // they are all operands, and its options are only for the help

    // Unless it is collective, it runs on rank 0 alone, as a team of one. The caller prints the error.
    bool collective;
    bool can_survey; // it heeds hmp_receipt's is_survey, as hmp_solve_to_result does
    bool (*run)(const hmp_call *call, hmp_error *error);

    // In place of `run`: the commands that the next word chooses among, ended by NULL.
    const hmp_command *const *commands;
};

// Whether the option was given. If so, and unless `value` is NULL, stores the last value given, as its type's C type.
bool hmp_option_given(const hmp_call *call, const char *name, void *value);
// For an option that can be repeated: the text of its use number `index`, from 0, or NULL if there is no such use.
const char *hmp_option_text(const hmp_call *call, const char *name, int index);
