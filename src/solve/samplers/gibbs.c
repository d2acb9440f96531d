// Runs Gibbs chains side by side, a chain to a lane.
//
// A chain's estimate is the mean of the conditionals that it draws from. The chains are independent, so the spread of
// their estimates gives an error that allows for autocorrelation, however long its reach.

#include "solve/samplers/gibbs.h"

#include "base/kernel.h"
#include "message/table.h"
#include "solve/samplers/moves.h"

#include <math.h>
#include <string.h>

// The C library has vector forms of this, but declares them only to a build that gives up exact arithmetic.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((simd("notinbranch"))) double exp(double);
#endif

static const double NEGLIGIBLE = -700; // the log of a chance. Further down, exp is slow
enum { LANES = HMP_LANES, FEWEST_BLOCKS = 2, MOST_BLOCKS = 256, LONG_CHAIN = 1 << 14, SHORTEST_WARM_UP = 100 };

// A tally counts the blocks that found no start, names a variable if none is possible, and then has these for each
// state: sums over chains of its estimate, of that squared, and of the squares of the estimates of each half-chain; and
// in how many blocks its variable ever had a choice.
enum { GAVE_UP, EMPTIED_PLUS_ONE, BY_STATE };
enum { SUM, SQUARES, HALF_SQUARES, HAD_CHOICE, PER_STATE };

typedef double lane_reals[LANES];

typedef struct {
    hmp_blankets graph;
    hmp_moves moves;
    uint64_t seed;
    int64_t half_length; // of a chain, in sweeps
    hmp_arena *arena;

    hmp_index *stride;       // of each variable of a move, in one table
    lane_reals *conditional; // for each option of a move

    // These lie in the state of the block that is being drawn, in this order.
    lane_reals *sums[2]; // of the conditionals of each state, over each half
    hmp_random *random;  // for each lane
    int64_t *sweeps_done;
    hmp_index (*state)[LANES]; // of each variable
    bool *had_choice;          // for each variable, in any lane
} chains;

HMP_INLINE void add_table(const chains *c, const hmp_move *move, const hmp_log_table *table) {
    hmp_index first[LANES] = {0}, width = move->scope.count;
    for (hmp_index j = 0; j < width; j++) c->stride[j] = 0;
    for (hmp_index i = table->scope.count - 1, stride = 1; i >= 0; i--) {
        hmp_index variable = table->scope.variables[i], j = 0;
        while (j < width && move->scope.variables[j] != variable) j++;
        if (j < width)
            c->stride[j] = stride;
        else
            HMP_EACH_LANE(lane, LANES) first[lane] += stride * c->state[variable][lane];
        stride *= c->graph.states[variable];
    }
    for (hmp_index option = 0; option < move->option_count; option++) {
        const double *entries = table->log_weights;
        for (hmp_index j = 0; j < width; j++) entries += (ptrdiff_t)c->stride[j] * move->options[option * width + j];
        HMP_EACH_LANE(lane, LANES) c->conditional[option][lane] += entries[first[lane]];
    }
}

// Returns whether any lane has two possible options. Each has one, since its chain is in a possible state.
HMP_INLINE bool find_conditional(const chains *c, const hmp_move *move) {
    lane_reals *chance = c->conditional, largest, total = {0}, possible = {0};
    memset(chance, 0, (size_t)move->option_count * sizeof *chance);
    for (hmp_index i = 0; i < move->table_count; i++) add_table(c, move, &c->graph.tables[move->tables[i]]);
    memcpy(largest, chance[0], sizeof largest);
    for (hmp_index option = 1; option < move->option_count; option++)
        HMP_EACH_LANE(lane, LANES) largest[lane] = HMP_MAX(largest[lane], chance[option][lane]);
    for (hmp_index option = 0; option < move->option_count; option++) {
        lane_reals below, weight;
        HMP_EACH_LANE(lane, LANES) {
            possible[lane] += chance[option][lane] > -INFINITY ? 1.0 : 0.0;
            below[lane] = HMP_MAX(chance[option][lane] - largest[lane], NEGLIGIBLE);
        }
        HMP_EACH_LANE(lane, LANES) weight[lane] = exp(below[lane]);
        HMP_EACH_LANE(lane, LANES) total[lane] += chance[option][lane] = below[lane] > NEGLIGIBLE ? weight[lane] : 0;
    }
    bool has_choice = false;
    for (int lane = 0; lane < LANES; lane++) has_choice |= possible[lane] > 1;
    HMP_EACH_LANE(lane, LANES) total[lane] = 1 / total[lane];
    for (hmp_index option = 0; option < move->option_count; option++)
        HMP_EACH_LANE(lane, LANES) chance[option][lane] *= total[lane];
    return has_choice;
}

// Leaves the conditional behind, and returns whether there was a choice.
HMP_KERNEL static bool make_move(chains *c, const hmp_move *move) {
    bool has_choice = find_conditional(c, move);
    lane_reals rest, drawn = {0};
    for (int lane = 0; lane < LANES; lane++) rest[lane] = hmp_random_uniform(&c->random[lane]);
    // The last possible option to be reached is taken, so rounding can never land on an impossible one.
    for (hmp_index option = 0; option < move->option_count; option++) {
        HMP_EACH_LANE(lane, LANES) {
            double chance = c->conditional[option][lane];
            drawn[lane] = (rest[lane] >= 0) & (chance > 0) ? option : drawn[lane];
            rest[lane] -= chance;
        }
    }
    for (hmp_index j = 0, width = move->scope.count; j < width; j++) {
        hmp_index *state = c->state[move->scope.variables[j]], changes = 0;
        for (int lane = 0; lane < LANES; lane++) {
            hmp_index next = move->options[(hmp_index)drawn[lane] * width + j];
            changes |= next != state[lane];
            state[lane] = next;
        }
        c->had_choice[move->scope.variables[j]] |= changes;
    }
    return has_choice;
}

static void sweep(chains *c, lane_reals *sums) {
    hmp_index singles = c->graph.variable_count, turn = (hmp_index)((*c->sweeps_done)++ % c->moves.period);
    for (hmp_index i = singles + turn; i < c->moves.count; i += c->moves.period) make_move(c, &c->moves.items[i]);
    for (hmp_index variable = 0; variable < singles; variable++) {
        if (make_move(c, &c->moves.items[variable])) c->had_choice[variable] = true;
        for (hmp_index state = 0; state < c->graph.states[variable]; state++, sums++)
            HMP_EACH_LANE(lane, LANES) sums[0][lane] += c->conditional[state][lane];
    }
}

static bool start_chains(chains *c, int64_t block, double *tally) {
    hmp_arena mark = *c->arena;
    hmp_index *start = HMP_NEW(c->arena, hmp_index, c->graph.variable_count);
    hmp_search_outcome outcome = HMP_FOUND;
    for (int lane = 0; outcome == HMP_FOUND && lane < LANES; lane++) {
        c->random[lane] = hmp_random_stream(c->seed, (uint64_t)(block * LANES + lane), 0);
        outcome = hmp_find_possible(&c->graph, &c->random[lane], start, c->arena);
        for (hmp_index variable = 0; outcome == HMP_FOUND && variable < c->graph.variable_count; variable++)
            c->state[variable][lane] = start[variable];
    }
    tally[GAVE_UP] = outcome == HMP_GAVE_UP;
    if (outcome == HMP_NONE_POSSIBLE) tally[EMPTIED_PLUS_ONE] = start[0] + 1;
    hmp_arena_rewind(c->arena, mark);
    return outcome == HMP_FOUND;
}

static size_t state_bytes(const chains *c) {
    size_t variables = (size_t)c->graph.variable_count;
    return 2 * c->graph.first_state[variables] * sizeof(lane_reals) + LANES * sizeof(hmp_random) + sizeof(int64_t) +
           variables * (sizeof *c->state + sizeof(bool));
}

static void use_state(chains *c, void *state) {
    size_t states = c->graph.first_state[c->graph.variable_count];
    c->sums[0] = state;
    c->sums[1] = c->sums[0] + states;
    c->random = (hmp_random *)(c->sums[1] + states);
    c->sweeps_done = (int64_t *)(c->random + LANES);
    c->state = (hmp_index(*)[LANES])(c->sweeps_done + 1);
    c->had_choice = (bool *)(c->state + c->graph.variable_count);
}

// A warm-up, which is then forgotten, and the two halves.
static bool run_chains(chains *c, const hmp_loop *loop) {
    int64_t warm_up = HMP_MAX(c->half_length / 2, SHORTEST_WARM_UP);
    while (*c->sweeps_done < warm_up + 2 * c->half_length) {
        if (*c->sweeps_done == warm_up) {
            memset(c->sums[0], 0, c->graph.first_state[c->graph.variable_count] * sizeof(lane_reals));
            memset(c->had_choice, 0, (size_t)c->graph.variable_count);
        }
        sweep(c, c->sums[*c->sweeps_done >= warm_up + c->half_length]);
        if (hmp_is_meeting_due(loop)) return false;
    }
    return true;
}

static bool draw_block(void *context, const hmp_sample_block *block) {
    chains *c = context;
    double *tally = block->tally;
    use_state(c, block->state);
    if (*c->sweeps_done == 0 && !start_chains(c, block->number, tally)) return true;
    if (!run_chains(c, block->loop)) return false;
    for (hmp_index variable = 0; variable < c->graph.variable_count; variable++)
        for (size_t state = c->graph.first_state[variable]; state < c->graph.first_state[variable + 1]; state++) {
            double *own = tally + BY_STATE + PER_STATE * state;
            own[HAD_CHOICE] = c->had_choice[variable];
            for (int lane = 0; lane < LANES; lane++) {
                double early = c->sums[0][state][lane] / (double)c->half_length;
                double late = c->sums[1][state][lane] / (double)c->half_length, mean = (early + late) / 2;
                own[SUM] += mean;
                own[SQUARES] += mean * mean;
                own[HALF_SQUARES] += early * early + late * late;
            }
        }
    return true;
}

static void merge(double *total, const double *tally, size_t length) {
    total[GAVE_UP] += tally[GAVE_UP];
    total[EMPTIED_PLUS_ONE] = fmax(total[EMPTIED_PLUS_ONE], tally[EMPTIED_PLUS_ONE]);
    for (size_t i = BY_STATE; i < length; i++) total[i] += tally[i];
}

// Being in a state has the variance p (1 − p), which splits into that between half-chains and that within them.
// R-hat is the root of the whole over the part within.
static void judge_state(const double *own, hmp_index variable, size_t state, hmp_gibbs_estimate *result) {
    hmp_sampled_estimate *estimate = &result->estimate;
    double count = (double)result->chains, p = own[SUM] / count, whole = p * (1 - p);
    double variance = (own[SQUARES] / count - p * p) / (count - 1);
    estimate->probability[state] = p;
    estimate->standard_error[state] = variance; // until the effective number of samples is known
    if (own[HAD_CHOICE] == 0 && result->frozen == HMP_NONE) result->frozen = variable;
    if (whole < 1e-9) return; // the rest would be rounding
    if (variance > 0) estimate->effective_samples = fmin(estimate->effective_samples, whole / variance);
    double r_hat = sqrt(whole / fmax(p - own[HALF_SQUARES] / (2 * count), 1e-6 * whole));
    if (r_hat > result->r_hat) result->r_hat = r_hat, result->least_sure = variable;
}

static hmp_gibbs_estimate judge(const chains *c, const double *tally, int64_t count) {
    size_t states = c->graph.first_state[c->graph.variable_count];
    hmp_sampled_estimate estimate = {HMP_ZEROED(c->arena, double, states), HMP_ZEROED(c->arena, double, states)};
    hmp_gibbs_estimate result = {
        estimate,          count, HMP_FOUND, (hmp_index)tally[EMPTIED_PLUS_ONE] - 1, .r_hat = 1, .least_sure = HMP_NONE,
        .frozen = HMP_NONE};
    if (tally[GAVE_UP] > 0) result.start = HMP_GAVE_UP;
    if (result.emptied != HMP_NONE) result.start = HMP_NONE_POSSIBLE;
    if (result.start != HMP_FOUND) return result;
    result.estimate.samples = 2 * c->half_length * count;
    result.estimate.effective_samples = (double)result.estimate.samples;
    for (hmp_index variable = 0; variable < c->graph.variable_count; variable++)
        for (size_t state = c->graph.first_state[variable]; state < c->graph.first_state[variable + 1]; state++)
            judge_state(tally + BY_STATE + PER_STATE * state, variable, state, &result);
    // A rare state that no chain met would have held one for as long as the slowest variable does.
    for (size_t state = 0; state < states; state++)
        estimate.standard_error[state] =
            hmp_standard_error(estimate.standard_error[state], result.estimate.effective_samples);
    return result;
}

hmp_gibbs_estimate hmp_sample_by_gibbs(const hmp_graph *graph, const hmp_sampling *sampling, hmp_arena *arena) {
    // More samples buy longer chains and more of them, in equal measure.
    int64_t blocks = (int64_t)sqrt((double)sampling->samples / (LANES * LONG_CHAIN)) * FEWEST_BLOCKS;
    blocks = HMP_MIN(HMP_MAX(blocks, FEWEST_BLOCKS), MOST_BLOCKS);
    int64_t halves = 2 * blocks * LANES;
    chains c = {hmp_find_blankets(graph, arena), .seed = sampling->seed, (sampling->samples + halves - 1) / halves,
                arena};
    c.moves = hmp_plan_moves(&c.graph, arena);
    c.stride = HMP_NEW(arena, hmp_index, c.graph.widest_scope + 1);
    size_t states = c.graph.first_state[graph->variable_count];
    c.conditional = HMP_NEW(arena, lane_reals, c.moves.most_options);
    hmp_sample_blocks work = {blocks, BY_STATE + PER_STATE * states, draw_block, merge, &c, state_bytes(&c)};
    return judge(&c, hmp_tally_blocks(sampling, &work, arena), blocks * LANES);
}

double hmp_gibbs_bytes(const hmp_graph *graph, int ranks) {
    double per_state = sizeof(double) * (2.0 * LANES + PER_STATE * (2.0 + HMP_MIN(ranks, MOST_BLOCKS)) + 6), bytes = 0;
    for (hmp_index variable = 0; variable < graph->variable_count; variable++)
        bytes += sizeof(hmp_index[2 * LANES]) + per_state * graph->size[variable];
    for (int group = 0; group < graph->group_count; group++)
        for (hmp_index i = 0; i < graph->groups[group].count; i++) {
            hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){group, i});
            double length = hmp_table_length(graph->size, scope.variables, scope.count);
            bytes += sizeof(double) * (length + 32) +
                     sizeof(hmp_index) * (fmin(length, HMP_MOST_OPTIONS) + 12) * scope.count;
        }
    return bytes;
}
