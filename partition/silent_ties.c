// At each step, silence carries about as many nats as the chance that the two would have been in range.

#include "partition/silent_ties.h"

#include "model/scene/overlaps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A prior is taken to hold for this many steps, in which an agent strays by about two ranges. Contacts say the rest.
static const double lasting_steps = 100, stray = 2;
static const double vaguest = 10; // ranges. A prior that is wider says nothing of who is near

typedef struct {
    hmp_index agent;
    double centre[HMP_MAX_AXES], variance;
} whereabouts;

hmp_coarse_edge *hmp_add_silent_ties(const hmp_roster *roster, const hmp_coarse_edge *edges, size_t *count,
                                     hmp_arena *arena) {
    double range = 0;
    for (const hmp_input *input = roster->scene->inputs; input < roster->scene->inputs + roster->scene->input_count;
         input++)
        if (input->silence) range = fmax(range, input->range);
    whereabouts *known = HMP_NEW(arena, whereabouts, roster->count);
    hmp_box *boxes = HMP_NEW(arena, hmp_box, roster->count);
    hmp_index known_count = 0;
    for (hmp_index a = 0; a < roster->count; a++) {
        const hmp_prior *prior = roster->agents[a].prior;
        if (!prior || isnan(prior->position[0]) || !(prior->sd < vaguest * range)) continue;
        whereabouts *next = &known[known_count];
        *next = (whereabouts){a, .variance = prior->sd * prior->sd + stray * range * stray * range};
        hmp_point_in(hmp_space_of(roster, a), prior->position, next->centre);
        hmp_place centre = {next->centre[0], next->centre[1]};
        boxes[known_count++] = hmp_box_around((hmp_segment){centre, centre}, sqrt(next->variance));
    }
    hmp_links pairs = {0};
    hmp_find_overlaps(boxes, known_count, &pairs, arena);
    hmp_coarse_edge *all = HMP_NEW(arena, hmp_coarse_edge, *count + pairs.count);
    if (*count) memcpy(all, edges, *count * sizeof *all);
    for (size_t i = 0; i < pairs.count; i++) {
        const whereabouts *a = &known[pairs.items[i].a], *b = &known[pairs.items[i].b];
        double distance = hypot(a->centre[0] - b->centre[0], a->centre[1] - b->centre[1]),
               twice = 2 * (a->variance + b->variance);
        double chance = range * range / twice * exp(-distance * distance / twice);
        all[(*count)++] = (hmp_coarse_edge){a->agent, b->agent, (int64_t)ceil(lasting_steps * chance)};
    }
    free(pairs.items);
    return all;
}
