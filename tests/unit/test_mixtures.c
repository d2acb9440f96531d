// The mixture solver against enumeration: the Gaussian solver, run once for each assignment of the choices.

#include "factor/inside.h"
#include "factor/kind.h"
#include "message/pool.h"
#include "message/table.h"
#include "solve/solver.h"
#include "solve/tangles/tangle.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { FIX, SPEED, MOVE, OFFSET, GATED_FIX, GATED_CALM, GATED_WILD, EAST, GROUPS };
enum { SIZE = 4, LENGTH = 14, MESSAGE_LENGTH = 44 };

static const double one = 1, calm = 0.05, wild = 8;
static const double east_corners[][2] = {{0, -1e6}, {1e6, -1e6}, {1e6, 1e6}, {0, 1e6}};
static const hmp_polygon east = {4, east_corners};

// Agents with a state at each of the same times. A state is also its moment.
typedef struct {
    hmp_arena arena;
    hmp_random random;
    int agents, steps;
    hmp_tangle tangle;
    hmp_factors groups[GROUPS], tables[2]; // the tables are on one choice, and on two
    hmp_index *moment_of[GROUPS], *states, *choice_step;
    hmp_time *times;
    double (*truth)[2];
    size_t table_length[2];
} scene;

static hmp_index state_of(const scene *s, int agent, int step) { return agent * s->steps + step; }

static hmp_factors empty_group(scene *s, const hmp_factor_kind *kind, int arity, const double *shared, size_t room) {
    hmp_factors group = {kind, 0, arity, HMP_NEW(&s->arena, hmp_index, 2 * room), .shared = shared};
    for (int c = 0; c < 3; c++) group.column[c] = HMP_NEW(&s->arena, double, room);
    return group;
}

static void begin(scene *s, uint64_t seed, int agents, int steps) {
    *s = (scene){.random = hmp_random_stream(seed, 0, 0), agents, steps};
    const hmp_index count = agents * steps;
    const size_t room = 4 * (size_t)count * (size_t)agents;
    const hmp_factor_kind *kinds[] = {&hmp_position, &hmp_velocity,          &hmp_constant_velocity, &hmp_offset,
                                      &hmp_position, &hmp_constant_velocity, &hmp_constant_velocity, &hmp_inside};
    const double *shared[] = {&one, &one, &calm, &one, &one, &calm, &wild, &one};
    for (int g = 0; g < GROUPS; g++) {
        s->groups[g] = empty_group(s, kinds[g], kinds[g] == &hmp_offset || shared[g] != &one ? 2 : 1, shared[g], room);
        s->moment_of[g] = HMP_NEW(&s->arena, hmp_index, room);
        if (g >= GATED_FIX && g < EAST) s->groups[g].gate = HMP_NEW(&s->arena, hmp_gate, room);
    }
    s->groups[EAST].context = &east;
    s->groups[EAST].answers = HMP_NEW(&s->arena, double, room);
    for (int t = 0; t < 2; t++) {
        s->tables[t] = empty_group(s, &hmp_table_factor, t + 1, NULL, 4 * room);
        s->tables[t].entry = HMP_NEW(&s->arena, hmp_index, room);
    }
    s->states = HMP_NEW(&s->arena, hmp_index, room);
    s->choice_step = HMP_NEW(&s->arena, hmp_index, room);
    s->times = HMP_NEW(&s->arena, hmp_time, count);
    s->truth = hmp_allocate(&s->arena, (size_t)count, sizeof *s->truth);
    hmp_index *variables = HMP_NEW(&s->arena, hmp_index, count);
    for (hmp_index v = 0; v < count; v++) s->times[variables[v] = v] = v % steps * HMP_SECOND;
    s->tangle = (hmp_tangle){
        {count, hmp_filled(&s->arena, (size_t)count, SIZE), .axes = 1, 1, s->groups, GROUPS, .folded_axes = 2},
        {0, s->states, .groups = s->tables, 2},
        {count, variables, s->times, s->moment_of},
        .effort = 1,
        .memory = INT64_C(1) << 32};
}

static hmp_index add(scene *s, int group, hmp_index from, hmp_index to, const double columns[3]) {
    hmp_factors *factors = &s->groups[group];
    const hmp_index i = factors->count++;
    factors->variables[i * factors->arity] = from;
    factors->variables[(i + 1) * factors->arity - 1] = s->moment_of[group][i] = to;
    for (int c = 0; c < 3; c++) factors->column[c][i] = columns[c];
    return i;
}

static void add_gated(scene *s, int group, hmp_index from, hmp_index to, const double columns[3], hmp_gate gate) {
    ((hmp_gate *)s->groups[group].gate)[add(s, group, from, to, columns)] = gate;
}

static void add_table(scene *s, int arity, const hmp_index *choices, const double *weights) {
    hmp_factors *tables = &s->tables[arity - 1];
    const size_t length = (size_t)hmp_table_length(s->states, choices, arity);
    memcpy(tables->variables + tables->count * arity, choices, (size_t)arity * sizeof *choices);
    memcpy(tables->column[0] + s->table_length[arity - 1], weights, length * sizeof *weights);
    ((hmp_index *)tables->entry)[tables->count++] = (hmp_index)s->table_length[arity - 1];
    s->table_length[arity - 1] += length;
}

static hmp_index add_choice(scene *s, hmp_index states, int step, const double *weights) {
    const hmp_index choice = s->tangle.choices.variable_count++;
    s->states[choice] = states;
    s->choice_step[choice] = step;
    if (weights) add_table(s, 1, &choice, weights);
    return choice;
}

static double noise(scene *s, double sd) { return sd * hmp_random_normal(&s->random); }

// The true path, and a prior unless its sd is infinite. The motion is left to the caller if it switches.
static void add_agent(scene *s, int agent, double prior_sd, bool switches) {
    const hmp_index first = state_of(s, agent, 0);
    if (isfinite(prior_sd)) add(s, FIX, first, first, (double[]){prior_sd * prior_sd, 0, 0});
    add(s, SPEED, first, first, (double[]){1, 0, 0});
    double velocity[] = {noise(s, 1), noise(s, 1)};
    for (hmp_index v = first; v < first + s->steps; v++) {
        const double dt = v == first ? 0 : hmp_seconds(s->times[v] - s->times[v - 1]);
        for (int axis = 0; axis < 2; axis++) {
            const double change = noise(s, sqrt(calm * dt));
            s->truth[v][axis] = v == first ? noise(s, fmin(prior_sd, 10))
                                           : s->truth[v - 1][axis] + dt * (velocity[axis] + change / 2) +
                                                 noise(s, sqrt(calm * dt * dt * dt / 12));
            velocity[axis] += change;
        }
        if (v > first && !switches) add(s, MOVE, v - 1, v, (double[]){dt, 0, 0});
    }
}

static void add_doubtful_fix(scene *s, hmp_index v) {
    const double sd = hmp_random_uniform(&s->random) < 0.2 ? 30 : 1;
    const double x = s->truth[v][0] + noise(s, sd), y = s->truth[v][1] + noise(s, sd);
    const hmp_index choice = add_choice(s, 2, v % s->steps, (double[]){0.8, 0.2});
    add_gated(s, GATED_FIX, v, v, (double[]){1, x, y}, (hmp_gate){choice, 0});
    add_gated(s, GATED_FIX, v, v, (double[]){900, x, y}, (hmp_gate){choice, 1});
}

static void invent_outliers(scene *s, uint64_t seed, int steps, double prior_sd, bool is_stiff) {
    begin(s, seed, 1, steps);
    for (int step = 1; is_stiff && step < steps; step++)
        s->times[step] = s->times[step - 1] + (step % 3 ? 1000 : 50 * HMP_SECOND);
    add_agent(s, 0, prior_sd, false);
    for (hmp_index v = 0; v < steps; v++) add_doubtful_fix(s, v);
}

static void outliers(scene *s, uint64_t seed) { invent_outliers(s, seed, 10, 20, false); }
static void flat_start(scene *s, uint64_t seed) { invent_outliers(s, seed, 8, INFINITY, false); }
static void pinned_and_stiff(scene *s, uint64_t seed) { invent_outliers(s, seed, 9, 0, true); }

static void identities(scene *s, uint64_t seed) {
    begin(s, seed, 3, 6);
    for (int agent = 0; agent < 3; agent++) add_agent(s, agent, 5, false);
    for (int step = 0; step < s->steps; step++) {
        const double *at = s->truth[state_of(s, (int)(hmp_random_bits(&s->random) % 3), step)];
        const double report[] = {1, at[0] + noise(s, 1), at[1] + noise(s, 1)};
        const hmp_index choice = add_choice(s, 3, step, (double[]){0.5, 0.3, 0.2});
        for (int agent = 0; agent < 3; agent++) {
            const hmp_index v = state_of(s, (agent + step) % 3, step);
            add_gated(s, GATED_FIX, v, v, report, (hmp_gate){choice, agent});
        }
        add(s, EAST, step, step, (double[3]){0});
    }
    if (seed % 2) add(s, OFFSET, state_of(s, 0, 2), state_of(s, 2, 2), (double[]){9, 1, -2});
}

// Calm or wild motion that tends to last. One choice in the middle gates nothing, and one transition is ruled out.
static void invent_switching(scene *s, uint64_t seed, int steps) {
    begin(s, seed, 1, steps);
    add_agent(s, 0, 3, true);
    for (hmp_index v = 0; v < steps; v++) {
        const double jolt = v % 16 > 4 ? 6 : 0;
        add(s, FIX, v, v, (double[]){1, s->truth[v][0] + jolt + noise(s, 1), s->truth[v][1] + noise(s, 1)});
        if (v == 0) continue;
        const hmp_index choice = add_choice(s, 2, v, v == 1 ? (double[]){0.7, 0.3} : NULL);
        if (v > 1)
            add_table(s, 2, (hmp_index[]){choice - 1, choice},
                      (double[]){0.9, 0.1, v == 7 ? 1 : 0.4, v == 7 ? 0 : 0.6});
        if (v == 3) add(s, MOVE, v - 1, v, (double[]){1, 0, 0});
        for (int state = 0; v != 3 && state < 2; state++)
            add_gated(s, GATED_CALM + state, v - 1, v, (double[]){1, 0, 0}, (hmp_gate){choice, state});
    }
    s->choice_step[2] = 2;
}

static void switching(scene *s, uint64_t seed) { invent_switching(s, seed, 10); }

// One choice holds for the whole track, beside outliers and a message that ties two distant states.
static void lasting_choice(scene *s, uint64_t seed) {
    begin(s, seed, 1, 7);
    add_agent(s, 0, 3, true);
    const hmp_index manner = add_choice(s, 2, s->steps - 1, (double[]){0.1, 0.9});
    for (hmp_index v = 0; v < s->steps; v++) {
        add_doubtful_fix(s, v);
        for (int state = 0; v > 0 && state < 2; state++)
            add_gated(s, GATED_CALM + state, v - 1, v, (double[]){1, 0, 0}, (hmp_gate){manner, state});
    }
    static const hmp_index tied[] = {5, 1};
    hmp_joint message = {2, tied, HMP_ZEROED(&s->arena, double, MESSAGE_LENGTH)};
    message.values[0] = 0.1;
    message.values[SIZE] = -1;
    message.values[2 * SIZE] = s->truth[5][0] - s->truth[1][0];
    s->tangle.graph.messages = hmp_copy(&s->arena, &message, 1, sizeof message);
    s->tangle.graph.message_count = 1;
}

static hmp_untangled new_result(scene *s) {
    const hmp_index choices = s->tangle.choices.variable_count;
    double **joints = HMP_NEW(&s->arena, double *, 1);
    joints[0] = HMP_ZEROED(&s->arena, double, MESSAGE_LENGTH);
    return (hmp_untangled){hmp_new_beliefs(&hmp_gaussian_solver, &s->tangle.graph, &s->arena),
                           HMP_ZEROED(&s->arena, hmp_modes, s->tangle.graph.variable_count),
                           .joints = s->tangle.filters ? NULL : joints,
                           .choices = HMP_ZEROED(&s->arena, double, 3 * choices)};
}

static hmp_untangled solve(scene *s, hmp_index *likeliest) {
    hmp_untangled result = new_result(s);
    result.likeliest = likeliest;
    hmp_error error = {0};
    assert_true(hmp_solve_by_mixtures(&s->tangle, &result, &s->arena, &error));
    assert_null(result.unsettled);
    return result;
}

static double log_tables(const scene *s, const hmp_index *assignment, int last_step) {
    double sum = 0;
    for (int arity = 1; arity <= 2; arity++)
        for (hmp_index i = 0; i < s->tables[arity - 1].count; i++) {
            const hmp_index *choices = s->tables[arity - 1].variables + i * arity, last = choices[arity - 1];
            const hmp_index entry = assignment[last] + (arity == 2 ? assignment[choices[0]] * s->states[last] : 0);
            if (s->choice_step[last] <= last_step)
                sum += log(hmp_table_of(&s->tangle.choices, (hmp_factor_id){arity - 1, i})[entry]);
        }
    return sum;
}

// Solves the factors that hold under an assignment by `last_step`. Returns their log evidence.
static double solve_one(const scene *s, const hmp_index *assignment, int last_step, const hmp_beliefs *beliefs,
                        double *joint, hmp_arena *arena) {
    hmp_graph graph = s->tangle.graph;
    graph.groups = hmp_copy(arena, s->groups, EAST, sizeof(hmp_factors));
    graph.group_count = EAST;
    for (int g = 0; g < EAST; g++) {
        const hmp_factors *all = &s->groups[g];
        hmp_factors *held = &graph.groups[g];
        hmp_index *entry = HMP_NEW(arena, hmp_index, all->count);
        *held = (hmp_factors){all->kind,
                              0,
                              all->arity,
                              HMP_NEW(arena, hmp_index, 2 * all->count),
                              {all->column[0], all->column[1], all->column[2]},
                              all->shared,
                              entry};
        for (hmp_index i = 0; i < all->count; i++) {
            if (s->moment_of[g][i] % s->steps > last_step) continue;
            if (all->gate && assignment[all->gate[i].choice] != all->gate[i].state) continue;
            for (int k = 0; k < all->arity; k++)
                held->variables[held->count * all->arity + k] = all->variables[i * all->arity + k];
            entry[held->count++] = i;
        }
    }
    if (graph.message_count) {
        memcpy(joint, graph.messages->values, MESSAGE_LENGTH * sizeof *joint);
        graph.messages = hmp_copy(arena, &(hmp_joint){2, graph.messages->variables, joint}, 1, sizeof(hmp_joint));
    }
    hmp_arena scratch = {0};
    hmp_error error = {0};
    hmp_pass pass = {&graph,
                     hmp_gaussian_solver.plan(&hmp_gaussian_solver, &graph, INT64_MAX, arena, &scratch, &error)};
    hmp_gaussian_solver.collect(&pass, &scratch);
    hmp_gaussian_solver.distribute(&pass, beliefs);
    hmp_arena_free(&scratch);
    return pass.evidence.log_evidence;
}

// Every assignment, with its weight and beliefs.
typedef struct {
    hmp_index count, *assignments;
    double *weights, *joints, log_evidence, log_map;
    double **beliefs; // [state][assignment]
} enumeration;

static enumeration enumerate(scene *s, int last_step) {
    const hmp_index choices = s->tangle.choices.variable_count, variables = s->tangle.graph.variable_count;
    hmp_index *sizes = HMP_NEW(&s->arena, hmp_index, choices), *assignment = HMP_ZEROED(&s->arena, hmp_index, choices);
    enumeration all = {1};
    for (hmp_index c = 0; c < choices; c++) all.count *= sizes[c] = s->choice_step[c] <= last_step ? s->states[c] : 1;
    all.assignments = HMP_NEW(&s->arena, hmp_index, all.count * choices);
    all.weights = HMP_NEW(&s->arena, double, all.count);
    all.joints = HMP_NEW(&s->arena, double, all.count *MESSAGE_LENGTH);
    all.beliefs = HMP_NEW(&s->arena, double *, variables);
    for (hmp_index v = 0; v < variables; v++) all.beliefs[v] = HMP_NEW(&s->arena, double, all.count *LENGTH);
    const hmp_beliefs beliefs = hmp_new_beliefs(&hmp_gaussian_solver, &s->tangle.graph, &s->arena);
    hmp_arena arena = {0};
    for (hmp_index k = 0; k < all.count; k++, hmp_next_state(assignment, sizes, choices)) {
        hmp_arena_reset(&arena);
        all.weights[k] = log_tables(s, assignment, last_step) +
                         solve_one(s, assignment, last_step, &beliefs, all.joints + k * MESSAGE_LENGTH, &arena);
        memcpy(all.assignments + k * choices, assignment, (size_t)choices * sizeof *assignment);
        for (hmp_index v = 0; v < variables; v++)
            memcpy(all.beliefs[v] + k * LENGTH, beliefs.values + beliefs.start[v], LENGTH * sizeof(double));
    }
    hmp_arena_free(&arena);
    all.log_map = all.weights[hmp_heaviest(all.weights, (size_t)all.count)];
    for (hmp_index k = 0; k < all.count; k++) all.weights[k] = exp(all.weights[k] - all.log_map);
    all.log_evidence = all.log_map + log(hmp_normalise(all.weights, (size_t)all.count));
    return all;
}

static void assert_near(double value, double expected, double tolerance) {
    if (!(fabs(value - expected) <= tolerance)) fail_msg("%.12g is not within %g of %.12g", value, tolerance, expected);
}

// The tolerance is in standard deviations.
static void assert_moments(const double *belief, const enumeration *all, const double *terms, int size,
                           double tolerance) {
    double expected[MESSAGE_LENGTH];
    const hmp_triangle shape = {size, 1};
    hmp_moments(&(hmp_density){HMP_MIXTURE, size, all->count, all->weights, terms}, expected);
    for (int i = 0; i < size; i++) {
        const double sd = sqrt(hmp_gaussian_covariance(expected, shape, i, i)) + 1e-9;
        assert_near(hmp_gaussian_mean(belief, shape, i, 0), hmp_gaussian_mean(expected, shape, i, 0), tolerance * sd);
        for (int j = i; j < size; j++)
            assert_near(hmp_gaussian_covariance(belief, shape, i, j), hmp_gaussian_covariance(expected, shape, i, j),
                        tolerance * sd * (sqrt(hmp_gaussian_covariance(expected, shape, j, j)) + 1e-9));
    }
}

static void assert_step(const scene *s, const hmp_untangled *result, const enumeration *all, int step,
                        double tolerance) {
    for (hmp_index v = step; v < s->tangle.graph.variable_count; v += s->steps)
        assert_moments(result->beliefs.values + result->beliefs.start[v], all, all->beliefs[v], SIZE, tolerance);
    const hmp_index choices = s->tangle.choices.variable_count;
    const double *probability = result->choices;
    for (hmp_index c = 0; c < choices; probability += s->states[c++])
        for (hmp_index state = 0; s->choice_step[c] == step && state < s->states[c]; state++) {
            double expected = 0;
            for (hmp_index k = 0; k < all->count; k++)
                expected += all->assignments[k * choices + c] == state ? all->weights[k] : 0;
            assert_near(probability[state], expected, tolerance);
        }
    if (s->groups[EAST].count == 0) return;
    double expected = 0;
    for (hmp_index k = 0; k < all->count; k++) {
        const double *belief = all->beliefs[step] + k * LENGTH;
        expected += all->weights[k] * erfc(-belief[SIZE] / sqrt(2 * belief[0])) / 2;
    }
    assert_near(s->groups[EAST].answers[step], expected, fmax(tolerance, 1e-4));
}

typedef void inventor(scene *s, uint64_t seed);

// With so little effort, the beam is as narrow as it is on a long track.
static const double slight_effort = 1e-4, exact_tolerance = 1e-7, narrow_tolerance = 0.02;

static void smooths_as_enumeration_does(void **state) {
    for (uint64_t seed = 0; seed < 6; seed++) {
        scene s;
        (*(inventor **)*state)(&s, seed);
        const enumeration all = enumerate(&s, s.steps);
        const hmp_index choices = s.tangle.choices.variable_count;
        for (int is_narrow = 0; is_narrow < 2; is_narrow++) {
            s.tangle.effort = is_narrow ? slight_effort : 1;
            const double tolerance = is_narrow ? narrow_tolerance : exact_tolerance;
            const hmp_untangled result = solve(&s, NULL);
            assert_int_equal(result.is_exact, !is_narrow);
            assert_near(result.log_evidence, all.log_evidence, tolerance);
            for (int step = 0; step < s.steps; step++) assert_step(&s, &result, &all, step, tolerance);
            if (s.tangle.graph.message_count) assert_moments(result.joints[0], &all, all.joints, 2 * SIZE, tolerance);
            hmp_index *likeliest = HMP_NEW(&s.arena, hmp_index, choices);
            assert_near(solve(&s, likeliest).log_map, all.log_map, exact_tolerance);
            assert_memory_equal(likeliest,
                                all.assignments + (size_t)choices * hmp_heaviest(all.weights, (size_t)all.count),
                                (size_t)choices * sizeof(hmp_index));
        }
        hmp_arena_free(&s.arena);
    }
}

static void filters_as_enumeration_does(void **state) {
    for (uint64_t seed = 0; seed < 4; seed++) {
        scene s;
        (*(inventor **)*state)(&s, seed);
        s.tangle.filters = true;
        s.tangle.effort = seed < 2 ? 1 : slight_effort;
        const hmp_untangled result = solve(&s, NULL);
        assert_int_equal(result.is_exact, seed < 2);
        for (int step = 0; step < s.steps; step++) {
            const enumeration all = enumerate(&s, step);
            assert_step(&s, &result, &all, step, seed < 2 ? exact_tolerance : narrow_tolerance);
        }
        hmp_arena_free(&s.arena);
    }
}

// The trail is made again from checkpoints many times over, and the first states must be as good as the last.
static void a_long_track_is_calibrated_throughout(void **state) {
    (void)state;
    scene s;
    invent_outliers(&s, 1, 3000, 10, false);
    const hmp_untangled result = solve(&s, NULL);
    for (hmp_index first = 0; first < s.steps; first += s.steps / 2) {
        double squares = 0, variances = 0, outlying = 0;
        for (hmp_index v = first; v < first + s.steps / 2; v++) {
            const double *belief = result.beliefs.values + result.beliefs.start[v];
            squares += pow(belief[SIZE] - s.truth[v][0], 2);
            variances += belief[0];
            outlying += result.choices[2 * v + 1];
        }
        assert_near(squares / variances, 1, 0.25);
        assert_near(variances / (s.steps / 2.0), 0.23, 0.05);
        assert_near(outlying / (s.steps / 2.0), 0.2, 0.03);
    }
    hmp_arena_free(&s.arena);
}

static void contradictory_tables_are_impossible(void **state) {
    (void)state;
    scene s;
    switching(&s, 0);
    for (hmp_index choice = 5; choice <= 6; choice++) add_table(&s, 1, &choice, (double[]){0, 1});
    hmp_untangled result = new_result(&s);
    hmp_error error = {0};
    assert_false(hmp_solve_by_mixtures(&s.tangle, &result, &s.arena, &error));
    assert_int_equal(error.status, HMP_IMPOSSIBLE);
    hmp_arena_free(&s.arena);
}

#define ON(test, invent)                                                    \
    {                                                                       \
#test ": " #invent, test, .initial_state = &(inventor *) { invent } \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON(smooths_as_enumeration_does, outliers),
        ON(smooths_as_enumeration_does, flat_start),
        ON(smooths_as_enumeration_does, pinned_and_stiff),
        ON(smooths_as_enumeration_does, identities),
        ON(smooths_as_enumeration_does, switching),
        ON(smooths_as_enumeration_does, lasting_choice),
        ON(filters_as_enumeration_does, outliers),
        ON(filters_as_enumeration_does, identities),
        ON(filters_as_enumeration_does, switching),
        cmocka_unit_test(a_long_track_is_calibrated_throughout),
        cmocka_unit_test(contradictory_tables_are_impossible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
