// Langevin dynamics on a chain's clouds. The mass is the precision of the chain's Gaussian, so a step moves a whole
// stretch as readily as one variable. The sites only add mass: their force is taken out again.
#pragma once

#include "base/random.h"
#include "solve/crowd/chains.h"

// A part's draws, by variable, as offsets from its chains' means. The momentum is the way from `before` to `now`.
typedef struct {
    hmp_cloud *now[2], *before[2]; // positions, and velocities
} hmp_draws;

HMP_INLINE float *hmp_component_of(hmp_cloud *const clouds[2], hmp_index variable, int i) {
    return i % 2 ? clouds[i / 2][variable].y : clouds[i / 2][variable].x;
}

// Draws the chain afresh from its Gaussian, at rest. With a map, a move that crosses a wall is tried a few more times.
void hmp_scatter_chain(const hmp_chain_law *law, const hmp_draws *draws, const hmp_outline *outlines,
                       const hmp_wall_map *map, hmp_random *random);

// The noise and the friction.
typedef struct {
    uint64_t key; // the noise depends on this alone. It must stay the same for two steps in a row
    float kept;   // the share of momentum that outlasts a step
} hmp_bath;

// Writes the next draws over `before`, and clears the chain's forces.
void hmp_step_chain(const hmp_chain_law *law, const hmp_draws *draws, hmp_cloud *const forces[2], hmp_bath bath);

// The weight of site that keeps the steps stable under a force of this stiffness.
double hmp_mass_for(double stiffness);
