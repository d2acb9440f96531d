// Metropolis moves, which make particles that share an ancestor differ again and leave their distribution as it was.
#pragma once

#include "solve/particles/particle_batch.h"
#include "solve/particles/population.h"

// Moves reach back over at most this many stages.
enum { HMP_MOVE_REACH = 32 };

// Particles that are distributed as the target of the stages up to `stage`, with that one's weight raised to `power`.
typedef struct {
    hmp_particle_batch batch; // with no particles yet
    size_t count;
    hmp_index stage;
    double power;
    hmp_population *population; // if some slots may have to be revived
    double *strides;            // [HMP_MOVE_REACH + 1]: for blocks of each length, tuned as they move
    double work;                // so far, for each particle, in the units of the plan's cost
} hmp_mover;

// Moves the slots that stages `first` to `last` draw, a family at a time. If `only_weighed`, it leaves the families
// that the mover's stage does not weigh.
void hmp_move_stages(hmp_mover *mover, hmp_index first, hmp_index last, bool only_weighed);
void hmp_move_choices(hmp_mover *mover, hmp_index stage);

// Offers each particle i the values of particle offered[i] of these relics, in place of all its past up to `cut`. It
// is judged by the later terms that read them. Sets taken[i] if it accepts.
void hmp_offer_pasts(hmp_mover *mover, const hmp_relic *relics, size_t count, hmp_index cut, const hmp_index *offered,
                     bool *taken);
