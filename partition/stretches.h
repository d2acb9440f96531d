// Cuts tracks into stretches, at times that depend on the rows alone and not on which rank read them.
#pragma once

#include "model/scene/layout.h"

// Agents that are best kept together, such as those that see each other. They are cut at about the same times.
typedef struct {
    hmp_index count;
    hmp_buckets members;
    const int64_t *work;  // of each
    const int32_t *slabs; // how many stretches of time to cut each into
} hmp_crews;

// This rank's count of the work on one agent, up to a time. Over all ranks it sums to about the number of states.
int64_t hmp_work_until(const hmp_team *team, const hmp_roster *roster, const hmp_event_list *list, hmp_index agent,
                       hmp_time until);

// Collective. Fills in the layout, all but its parts.
void hmp_cut_stretches(const hmp_team *team, const hmp_roster *roster, const hmp_event_list *list,
                       const hmp_crews *crews, hmp_arena *arena, hmp_layout *layout);
