// What a user says was observed, in files or on the command line, and the findings that it comes to.
#pragma once

#include "base/error.h"
#include "model/networks/network.h"

// That a variable is in a state or, if there is a likelihood, how well that state explains what was seen.
typedef struct {
    hmp_id variable;
    int64_t state;     // not yet checked, if the network's states are numbered
    double likelihood; // NaN if the evidence is hard
    int source;        // the likelihoods that one source gives for a variable make one finding
    const char *origin;
} hmp_statement;

// Set the first three, and end with free(statements.items).
typedef struct {
    const hmp_network *network;
    hmp_arena *arena; // for the findings
    hmp_error *error;
    int sources;
    HMP_LIST(hmp_statement) statements;
} hmp_stated_evidence;

// A CSV of variable, state and perhaps likelihood; or a UAI evidence file, in either layout.
bool hmp_read_evidence(hmp_stated_evidence *evidence, const char *path);
// "VARIABLE=STATE", or "VARIABLE=0.8,0.2" for a likelihood of each state.
bool hmp_add_setting(hmp_stated_evidence *evidence, const char *text);
// Collective, once every rank has read the same evidence. Gives the question its findings.
bool hmp_make_findings(hmp_stated_evidence *evidence, const hmp_team *team, hmp_question *question);

// By name, or by number if the network has no names. A failure's message starts with `origin`.
bool hmp_find_variable(const hmp_stated_evidence *evidence, const char *name, const char *origin, hmp_id *variable);
// For the readers of files: adds a statement from the current source.
bool hmp_add_statement(hmp_stated_evidence *evidence, const char *variable, const char *state, double likelihood,
                       const char *origin);
