// The BAOAB scheme, without its momenta: x' = x + c (x - x₋) + h² (1 + c) / 2 M⁻¹ F + noise. It is exact for any
// Gaussian if the noise is the sum of a new draw and the last one. Using one draw for two steps has the same spectrum.
// Many draws add up before a position changes much, so uniform ones will do.

#include "solve/crowd/langevin.h"

#include <math.h>
#include <stdlib.h>

static const float step = 0.7F; // in radians of the Gaussian's own oscillation
enum { MOST_TRIES = 12 };

// A spring between two such masses turns by 2.2 × step radians in a step, and the scheme is stable up to 2.
double hmp_mass_for(double stiffness) { return 0.4 * stiffness; }

// Draws the variable in the lanes whose bits are set.
static void draw_lanes(const hmp_chain_law *law, const hmp_draws *draws, hmp_index v, uint32_t lanes,
                       hmp_random *random) {
    const int n = law->size;
    const float *slope = law->strides + (size_t)(v - law->first) * hmp_stride_length(n) + HMP_SITE_LENGTH,
                *root = slope + n * n;
    double noise[4][HMP_LANES];
    hmp_fill_normal(random, noise[0], (size_t)n * HMP_LANES);
    for (int i = 0; i < n; i++) {
        float offset[HMP_LANES] = {0};
        for (int j = 0; j < n; j++) {
            const float *last = v > law->first ? hmp_component_of(draws->now, v - 1, j) : (const float[HMP_LANES]){0};
            HMP_EACH_LANE(lane, HMP_LANES) {
                offset[lane] += slope[i * n + j] * last[lane] + root[i * n + j] * (float)noise[j][lane];
            }
        }
        for (int lane = 0; lane < HMP_LANES; lane++)
            if (lanes >> lane & 1)
                hmp_component_of(draws->now, v, i)[lane] = hmp_component_of(draws->before, v, i)[lane] = offset[lane];
    }
}

// Those of the lanes whose move from the first cloud to the second crosses a wall. `near` is room for a list.
static uint32_t find_blocked(const hmp_wall_map *map, const hmp_cloud *clouds, const hmp_outline *outlines,
                             uint32_t lanes, hmp_segments *near) {
    hmp_segment moves[HMP_LANES];
    hmp_box all = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (int lane = 0; lane < HMP_LANES; lane++) {
        moves[lane] =
            (hmp_segment){{outlines[0].origin.x + clouds[0].x[lane], outlines[0].origin.y + clouds[0].y[lane]},
                          {outlines[1].origin.x + clouds[1].x[lane], outlines[1].origin.y + clouds[1].y[lane]}};
        if (lanes >> lane & 1) all = hmp_join_boxes(all, hmp_box_around(moves[lane], 0));
    }
    bool are_few = hmp_few_walls_near(map, all, HMP_LANES, near); // if not, the index is quicker
    uint32_t blocked = 0;
    for (int lane = 0; lane < HMP_LANES; lane++) {
        if (!(lanes >> lane & 1)) continue;
        bool crosses = !are_few && hmp_crosses_a_wall(map, moves[lane]);
        for (size_t w = 0; are_few && w < near->count; w++) crosses |= hmp_crosses(moves[lane], near->items[w]);
        blocked |= (uint32_t)crosses << lane;
    }
    return blocked;
}

void hmp_scatter_chain(const hmp_chain_law *law, const hmp_draws *draws, const hmp_outline *outlines,
                       const hmp_wall_map *map, hmp_random *random) {
    hmp_segments near = {0};
    for (hmp_index v = law->first; v < law->first + law->count; v++) {
        uint32_t lanes = (1U << HMP_LANES) - 1;
        for (int tries = 0; lanes && tries < MOST_TRIES; tries++) {
            draw_lanes(law, draws, v, lanes, random);
            lanes =
                map && v > law->first ? find_blocked(map, draws->now[0] + v - 1, outlines + v - 1, lanes, &near) : 0;
        }
    }
    free(near.items);
}

// Two numbers from -32767.5 to 32767.5, by Wellons's hash of the counter.
HMP_INLINE void draw_pair(uint32_t counter, uint64_t key, float *first, float *second) {
    uint32_t bits = counter + (uint32_t)key;
    bits = (bits ^ bits >> 16) * 0x7feb352dU ^ (uint32_t)(key >> 32);
    bits = (bits ^ bits >> 15) * 0x846ca68bU;
    bits ^= bits >> 16;
    *first = (float)(int32_t)(bits >> 16) - 32767.5F;
    *second = (float)(int32_t)(bits & 0xffff) - 32767.5F;
}

#define UNROLLED _Pragma("GCC unroll 4")

// Carries the forces back along the chain, and replaces each by the move that it and the noise make on their own.
HMP_INLINE void sweep_back(const hmp_chain_law *law, const hmp_draws *draws, hmp_cloud *const forces[2], hmp_bath bath,
                           const int n) {
    const float kept = bath.kept;
    const float drive = step * step * (1 + kept) / 2, shake = step * sqrtf(6 * (1 - kept * kept)) / 65536;
    const size_t length = hmp_stride_length(n);
    float carried[4][HMP_LANES] = {0};
    for (hmp_index v = law->first + law->count - 1; v >= law->first; v--) {
        const float *site = law->strides + (size_t)(v - law->first) * length, *slope = site + HMP_SITE_LENGTH,
                    *root = slope + n * n;
        UNROLLED for (int i = 0; i < n; i++)
            __builtin_prefetch(hmp_component_of(draws->before, v, i)); // for the sweep forward
        float force[4][HMP_LANES], noise[4][HMP_LANES];
        UNROLLED for (int i = 0; i < n; i += 2) HMP_EACH_LANE(lane, HMP_LANES) {
            draw_pair((uint32_t)v * 2 * HMP_LANES + (uint32_t)(i / 2 * HMP_LANES + lane), bath.key, &noise[i][lane],
                      &noise[i + 1][lane]);
        }
        UNROLLED for (int i = 0; i < n; i++) HMP_EACH_LANE(lane, HMP_LANES) force[i][lane] =
            carried[i][lane] + (i < 2 ? hmp_component_of(forces, v, i)[lane] +
                                            site[0] * hmp_component_of(draws->now, v, i)[lane] + site[1 + i]
                                      : 0);
        UNROLLED for (int j = 0; j < n; j++) HMP_EACH_LANE(lane, HMP_LANES) {
            float passed = slope[j] * force[0][lane], whitened = root[j * n + j] * force[j][lane];
            UNROLLED for (int i = 1; i < n; i++) passed += slope[i * n + j] * force[i][lane];
            UNROLLED for (int i = j + 1; i < n; i++) whitened += root[i * n + j] * force[i][lane];
            carried[j][lane] = passed;
            noise[j][lane] = drive * whitened + shake * noise[j][lane];
        }
        UNROLLED for (int i = 0; i < n; i++) {
            float *move = hmp_component_of(forces, v, i), sum[HMP_LANES];
            HMP_EACH_LANE(lane, HMP_LANES) sum[lane] = root[i * n] * noise[0][lane];
            UNROLLED for (int j = 1; j <= i; j++) HMP_EACH_LANE(lane, HMP_LANES) sum[lane] +=
                root[i * n + j] * noise[j][lane];
            HMP_EACH_LANE(lane, HMP_LANES) move[lane] = sum[lane];
        }
    }
}

HMP_INLINE void sweep_forward(const hmp_chain_law *law, const hmp_draws *draws, hmp_cloud *const forces[2], float kept,
                              const int n) {
    const float stay = 1 + kept - step * step * (1 + kept) / 2;
    const size_t length = hmp_stride_length(n);
    float last[4][HMP_LANES] = {0};
    for (hmp_index v = law->first; v < law->first + law->count; v++) {
        const float *slope = law->strides + (size_t)(v - law->first) * length + HMP_SITE_LENGTH;
        float move[4][HMP_LANES];
        UNROLLED for (int i = 0; i < n; i++) HMP_EACH_LANE(lane, HMP_LANES) {
            float sum = hmp_component_of(forces, v, i)[lane];
            UNROLLED for (int j = 0; j < n; j++) sum += slope[i * n + j] * last[j][lane];
            move[i][lane] = sum;
        }
        UNROLLED for (int i = 0; i < n; i++) {
            float *next = hmp_component_of(draws->before, v, i), *force = hmp_component_of(forces, v, i);
            const float *now = hmp_component_of(draws->now, v, i);
            HMP_EACH_LANE(lane, HMP_LANES) {
                next[lane] = stay * now[lane] - kept * next[lane] + move[i][lane];
                last[i][lane] = move[i][lane];
                force[lane] = 0;
            }
        }
    }
}

HMP_KERNEL void hmp_step_chain(const hmp_chain_law *law, const hmp_draws *draws, hmp_cloud *const forces[2],
                               hmp_bath bath) {
    if (law->size == 2) {
        sweep_back(law, draws, forces, bath, 2);
        sweep_forward(law, draws, forces, bath.kept, 2);
    } else {
        sweep_back(law, draws, forces, bath, 4);
        sweep_forward(law, draws, forces, bath.kept, 4);
    }
}
