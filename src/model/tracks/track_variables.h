// The variables of a part of a tracking scene: its own states, and those that it borrows from other parts.
#pragma once

#include "model/tracks/track_part.h"

typedef struct {
    const hmp_tracks *tracks;
    int32_t number;
    hmp_part *part;
    hmp_track_part *kept; // part->model
    hmp_index *size;      // these two are the part's, while they can still be written
    uint8_t *turn;

    hmp_names borrowed;                 // keys
    HMP_LIST(hmp_index) borrowed_state; // of each of those
    hmp_names loans;                    // pairs of a variable and a part that borrows it
    HMP_LIST(hmp_shared) claims;        // one for each key, and one for each loan
} hmp_track_variables;

// Makes the states of the part's own stretches, and sets up the rest of `variables` from its first three fields.
void hmp_make_states(hmp_track_variables *variables, hmp_arena *arena);
// An agent's state at a time, which is borrowed if another part has it.
hmp_index hmp_state_at(hmp_track_variables *variables, hmp_index agent, hmp_time time);
// Notes that the part which has `borrower` at `time` uses this state of `agent`, unless that is this part.
void hmp_lend_state(hmp_track_variables *variables, hmp_index agent, hmp_index state, hmp_index borrower,
                    hmp_time time);
// Lists the shared variables in the part, and frees what was needed to find them.
void hmp_finish_variables(hmp_track_variables *variables, hmp_arena *arena);
