// The table solver: the passes up and down a planned cluster tree.
//
// A pass works on plain weights, and scales a message by a power of two when it drifts. That cannot save a weight that
// is tiny beside the others in its own table, yet may be all that is left later on. So if anything underflows or
// overflows, which the processor reports at no cost, the pass is done again in logarithms.

#include "base/elementary.h"
#include "factor/kind.h"
#include "message/table.h"
#include "solve/tables/table_chains.h"

#include <fenv.h>

typedef struct {
    const hmp_graph *graph;
    const hmp_table_plan *plan;
    hmp_arithmetic how;
    hmp_table_cluster at;

    double *mail;
    hmp_cluster_note *notes;
    double *arrived;        // the graph's messages, end to end, in the arithmetic of the pass
    double *logged_factors; // those of the cluster at hand
    double *beliefs;        // of its children
    bool *is_needed;        // whether anything at or below each cluster will be read; NULL if everything will

    double log_scale;
    int64_t exponent;   // of a further factor, a power of two
    hmp_index dead_end; // the cluster whose message is all zeros, or HMP_NONE
} workspace;

static size_t length_of(const hmp_graph *graph, hmp_scope scope) {
    return (size_t)hmp_table_length(graph->size, scope.variables, scope.count);
}

static const hmp_table_shape *shape_of(const workspace *work, hmp_index cluster) {
    return &work->plan->shapes[work->plan->schedule.batches[cluster].shape];
}

static hmp_index variable_of(const workspace *work, hmp_index cluster) {
    return work->plan->schedule.batches[cluster].index[0];
}

// Each operand's number among the clusters, the graph's messages, or its group's factors.
static hmp_index operand_number(const workspace *work, hmp_index cluster, hmp_index operand) {
    hmp_index index = work->plan->schedule.batches[cluster].index[1 + operand];
    return shape_of(work, cluster)->operands[operand].source == HMP_FROM_CHILD ? index / HMP_LANES : index;
}

static hmp_index first_outlet(const workspace *work) {
    return work->plan->schedule.batch_count - work->plan->schedule.outlet_count;
}

HMP_INLINE void visit(workspace *work, hmp_index cluster, hmp_arithmetic how) {
    const hmp_table_shape *shape = work->at.shape = shape_of(work, cluster);
    work->at.message = work->mail + work->plan->mail[cluster];
    double *logged = work->logged_factors;
    for (hmp_index i = 0; i < shape->operand_count; i++) {
        hmp_index source = shape->operands[i].source, number = operand_number(work, cluster, i);
        if (source == HMP_FROM_CHILD) {
            work->at.values[i] = work->mail + work->plan->mail[number];
        } else if (source == work->graph->group_count) {
            work->at.values[i] = work->arrived + work->plan->arrival[number];
        } else {
            double *table = (double *)hmp_table_of(work->graph, (hmp_factor_id){source, number});
            work->at.values[i] = how.in_logs ? logged : table;
            for (size_t j = 0; how.in_logs && j < shape->operands[i].length; j++) *logged++ = log(table[j]);
        }
    }
}

HMP_INLINE hmp_chain_tables tables_along(const workspace *work, hmp_index first, hmp_index operand) {
    const hmp_index source = shape_of(work, first)->operands[operand].source,
                    number = operand_number(work, first, operand);
    if (source == work->graph->group_count) return (hmp_chain_tables){work->arrived + work->plan->arrival[number]};
    const hmp_factors *group = &work->graph->groups[source];
    return (hmp_chain_tables){group->column[0], group->entry + number, group->beliefs};
}

HMP_INLINE hmp_chain chain_between(const workspace *work, hmp_index first, hmp_index last) {
    const hmp_table_shape *shape = shape_of(work, first);
    const hmp_index evidence = 3 - shape->matrix, child = operand_number(work, first, 0);
    const bool has_messages = shape->operands[evidence].source == work->graph->group_count;
    return (hmp_chain){last - first + 1,
                       tables_along(work, first, shape->matrix),
                       tables_along(work, first, evidence),
                       has_messages ? work->graph->messages + operand_number(work, first, evidence) : NULL,
                       work->mail + work->plan->mail[child],
                       work->mail + work->plan->mail[first],
                       work->notes + child,
                       work->notes + first};
}

// The pass up

// Returns the largest, which it takes from them all.
HMP_INLINE double level_logs(const double *restrict logs, size_t length, double *restrict to) {
    double largest = -INFINITY;
#pragma omp simd reduction(max : largest)
    for (size_t i = 0; i < length; i++) largest = HMP_MAX(largest, logs[i]);
    if (largest == -INFINITY) largest = 0;
#pragma omp simd
    for (size_t i = 0; i < length; i++) to[i] = logs[i] - largest;
    return largest;
}

HMP_KERNEL static void take_in_messages(workspace *work) {
    enum { LEAST_EXPONENT = -708 };
    int lost = 0;
    const hmp_graph graph = *work->graph;
    const size_t *arrival = work->plan->arrival;
    double *weights = work->arrived, log_scale = work->log_scale;
    for (hmp_index m = 0; m < graph.message_count; m++) {
        const double *logs = graph.messages[m].values;
        const size_t length = arrival[m + 1] - arrival[m];
        log_scale += length == 2         ? level_logs(logs, 2, weights + arrival[m])
                     : length == 3       ? level_logs(logs, 3, weights + arrival[m])
                     : length == HMP_FEW ? level_logs(logs, HMP_FEW, weights + arrival[m])
                                         : level_logs(logs, length, weights + arrival[m]);
    }
    work->log_scale = log_scale;
    if (work->how.in_logs) return;
    const size_t count = arrival[graph.message_count];
#pragma omp simd reduction(| : lost)
    for (size_t i = 0; i < count; i++) {
        lost |= (weights[i] < LEAST_EXPONENT) & (weights[i] > -INFINITY);
        weights[i] = hmp_exp(HMP_MAX(weights[i], LEAST_EXPONENT - 1));
    }
    if (lost) feraiseexcept(FE_UNDERFLOW);
}

static bool is_out_of_range(const workspace *work) {
    return fetestexcept(work->plan->options->is_approximate ? FE_OVERFLOW : FE_OVERFLOW | FE_UNDERFLOW);
}

// Brings the largest weight of the new message near to 1. False if plain weights will not do.
HMP_INLINE bool rescale(workspace *work, hmp_index cluster, hmp_table_range range, size_t length, hmp_arithmetic how) {
    double scale = hmp_one(how);
    if (how.in_logs) {
        scale = -range.largest;
        work->log_scale += range.largest;
    } else if (!(range.largest >= 0x1p-32 && range.largest <= 0x1p32)) {
        if (!hmp_find_scale(range.largest, &scale, &work->exponent)) return false;
    }
    work->notes[cluster].scale = scale;
    double *message = work->mail + work->plan->mail[cluster];
    if (scale != hmp_one(how))
        for (size_t i = 0; i < length; i++) message[i] = hmp_weight_product(message[i], scale, how);
    return how.in_logs || work->plan->options->is_approximate ||
           range.faintest * HMP_MIN(scale, 1) >= HMP_FAINTEST_WEIGHT;
}

// Returns the next cluster that has no message yet, or HMP_NONE if plain weights will not do.
HMP_INLINE hmp_index collect_chain(workspace *work, hmp_index first, bool maximises) {
    const hmp_chain chain = chain_between(work, first, work->plan->other_end[first]);
    const hmp_index size = shape_of(work, first)->block;
    double faintest = 1;
    const hmp_index done = size == 2   ? hmp_pass_along(chain, 2, maximises, &work->exponent, &faintest)
                           : size == 3 ? hmp_pass_along(chain, 3, maximises, &work->exponent, &faintest)
                                       : hmp_pass_along(chain, 4, maximises, &work->exponent, &faintest);
    return work->plan->options->is_approximate || faintest >= HMP_FAINTEST_WEIGHT ? first + done : HMP_NONE;
}

// False if plain weights will not do.
HMP_INLINE bool collect_clusters(workspace *work, hmp_arithmetic how) {
    enum { WORTH_A_CHECK = 4096 };
    for (hmp_index cluster = 0; cluster < work->plan->schedule.batch_count; cluster++) {
        if (!how.in_logs && work->plan->other_end[cluster] > cluster)
            cluster = collect_chain(work, cluster, how.maximises);
        if (cluster == HMP_NONE) return false;
        visit(work, cluster, how);
        const hmp_table_shape *shape = work->at.shape;
        hmp_table_range range = shape->matrix != HMP_NONE && !how.in_logs ? hmp_eliminate_link(&work->at, how.maximises)
                                                                          : hmp_eliminate(&work->at, how);
        if (range.largest == hmp_zero(how)) {
            work->dead_end = cluster;
            return how.in_logs || !fetestexcept(FE_OVERFLOW | FE_UNDERFLOW);
        }
        if (!rescale(work, cluster, range, shape->message_length, how)) return false;
        if (shape->scope_count == 1 && !how.in_logs) work->log_scale += log(work->at.message[0]);
        if (!how.in_logs && shape->message_length >= WORTH_A_CHECK && is_out_of_range(work)) return false;
    }
    return true;
}

HMP_KERNEL static bool collect_weights(workspace *work) {
    return work->how.maximises ? collect_clusters(work, (hmp_arithmetic){.maximises = true})
                               : collect_clusters(work, (hmp_arithmetic){0});
}

static bool try_pass_up(workspace *work, bool in_logs) {
    work->how.in_logs = in_logs;
    work->log_scale = 0;
    work->exponent = 0;
    work->dead_end = HMP_NONE;
    double *ones = (double *)work->at.ones;
    for (size_t i = 0; i < work->plan->block; i++) ones[i] = hmp_one(work->how);
    feclearexcept(FE_OVERFLOW | FE_UNDERFLOW);
    take_in_messages(work);
    if (!in_logs) return collect_weights(work) && !is_out_of_range(work);
    return collect_clusters(work, (hmp_arithmetic){true, work->how.maximises});
}

static workspace *new_workspace(const hmp_graph *graph, const hmp_table_plan *plan, hmp_arena *scratch) {
    hmp_index count = plan->schedule.batch_count;
    workspace *work = HMP_NEW(scratch, workspace, 1);
    *work = (workspace){graph,
                        plan,
                        {.maximises = plan->options->goal != HMP_SUM_PRODUCT},
                        {.values = HMP_NEW(scratch, double *, plan->operand_count),
                         .beliefs = HMP_NEW(scratch, double *, plan->operand_count),
                         .position = HMP_ZEROED(scratch, size_t, plan->operand_count),
                         .state = HMP_ZEROED(scratch, hmp_index, plan->scope_count),
                         .steady = HMP_NEW(scratch, double, plan->steady_length),
                         .gathered = HMP_NEW(scratch, double, plan->steady_length),
                         .product = HMP_NEW(scratch, double, plan->block),
                         .sums = HMP_NEW(scratch, double, plan->block),
                         .ones = HMP_NEW(scratch, double, plan->block)},
                        .mail = HMP_NEW(scratch, double, plan->mail[count]),
                        .notes = HMP_NEW(scratch, hmp_cluster_note, count),
                        .arrived = HMP_NEW(scratch, double, plan->arrival[graph->message_count]),
                        .logged_factors = HMP_NEW(scratch, double, plan->factors_length),
                        .beliefs = HMP_NEW(scratch, double, plan->beliefs_length),
                        .is_needed = graph->wanted ? HMP_NEW(scratch, bool, count) : NULL};
    return work;
}

// After a dead end the outlets say nothing, so that no other region takes the blame.
static double *send_outlet(const workspace *work, hmp_index cluster, hmp_arena *scratch) {
    size_t length = shape_of(work, cluster)->message_length;
    const double *message = work->mail + work->plan->mail[cluster];
    double *logs = HMP_NEW(scratch, double, length);
    for (size_t i = 0; i < length; i++)
        logs[i] = work->dead_end != HMP_NONE ? 0 : work->how.in_logs ? message[i] : log(message[i]);
    return logs;
}

static void collect(hmp_pass *pass, hmp_arena *scratch) {
    workspace *work = pass->work = new_workspace(pass->graph, (const hmp_table_plan *)pass->region, scratch);
    if (!try_pass_up(work, false)) try_pass_up(work, true);
    pass->evidence =
        (hmp_evidence){work->dead_end == HMP_NONE ? work->log_scale + (double)work->exponent * M_LN2 : -INFINITY};
    pass->outlets = HMP_NEW(scratch, double *, pass->region->outlet_count);
    for (hmp_index i = 0; i < pass->region->outlet_count; i++)
        pass->outlets[i] = send_outlet(work, first_outlet(work) + i, scratch);
}

// The pass down

static void find_needed(workspace *work) {
    for (hmp_index cluster = 0; cluster < work->plan->schedule.batch_count; cluster++) {
        const hmp_table_shape *shape = shape_of(work, cluster);
        bool is_needed = work->graph->wanted[variable_of(work, cluster)];
        for (hmp_index i = 0; i < shape->operand_count; i++)
            is_needed |= shape->operands[i].source == HMP_FROM_CHILD
                             ? work->is_needed[operand_number(work, cluster, i)]
                             : shape->operands[i].source == work->graph->group_count;
        work->is_needed[cluster] = is_needed;
    }
}

HMP_INLINE void choose_where_beliefs_go(workspace *work, hmp_index cluster) {
    const hmp_table_shape *shape = work->at.shape;
    double *spare = work->beliefs;
    for (hmp_index i = 0; i < shape->operand_count; i++) {
        const hmp_table_operand *operand = &shape->operands[i];
        hmp_index number = operand_number(work, cluster, i);
        double **belief = &work->at.beliefs[i];
        if (operand->source == work->graph->group_count) {
            *belief = work->graph->messages[number].values;
        } else if (operand->source != HMP_FROM_CHILD) {
            const hmp_factors *group = &work->graph->groups[operand->source];
            *belief = group->beliefs ? group->beliefs + group->entry[number] : NULL;
        } else if (work->is_needed && !work->is_needed[number]) {
            *belief = NULL;
        } else if (hmp_fills_cluster(shape, operand)) {
            *belief = work->at.values[i];
        } else {
            *belief = memset(spare, 0, operand->length * sizeof *spare);
            spare += operand->length;
        }
    }
}

HMP_INLINE void divide(double *weights, const double *belief, size_t length, hmp_arithmetic how) {
#pragma omp simd
    for (size_t i = 0; i < length; i++) weights[i] = hmp_over(belief[i], weights[i], how);
}

// From this link back. Returns the next cluster that has not been done; there is at least the first link's child.
HMP_INLINE hmp_index distribute_chain(const workspace *work, hmp_index last, const hmp_beliefs *beliefs) {
    const hmp_index first = work->plan->other_end[last], size = shape_of(work, first)->block;
    const hmp_chain chain = chain_between(work, first, last);
    double *marginals = beliefs->values + beliefs->start[variable_of(work, first)];
    return first - 1 +
           (size == 2   ? hmp_spread_along(chain, 2, marginals)
            : size == 3 ? hmp_spread_along(chain, 3, marginals)
                        : hmp_spread_along(chain, 4, marginals));
}

HMP_INLINE void distribute_clusters(workspace *work, const hmp_pass *pass, const hmp_beliefs *beliefs,
                                    hmp_arithmetic how) {
    hmp_table_cluster *at = &work->at;
    for (hmp_index cluster = work->plan->schedule.batch_count - 1; cluster >= 0; cluster--) {
        if (work->is_needed && !work->is_needed[cluster]) continue;
        if (!how.in_logs && !how.maximises && !work->is_needed && work->plan->other_end[cluster] < cluster)
            cluster = distribute_chain(work, cluster, beliefs);
        visit(work, cluster, how);
        choose_where_beliefs_go(work, cluster);
        at->scale = work->notes[cluster].scale;
        hmp_index outlet = cluster - first_outlet(work);
        if (outlet >= 0) divide(at->message, pass->outlets[outlet], at->shape->message_length, how);
        if (at->shape->scope_count == 1) at->message[0] = hmp_over(1, at->message[0], how);
        double unused = 0;
        double *marginal = outlet >= 0 ? &unused : beliefs->values + beliefs->start[variable_of(work, cluster)];
        if (at->shape->matrix == HMP_NONE || how.in_logs || how.maximises || !hmp_spread_link(at, marginal))
            hmp_spread_belief(at, marginal, how);
        for (hmp_index i = 0; i < at->shape->operand_count; i++)
            if (at->shape->operands[i].source == HMP_FROM_CHILD && at->beliefs[i] && at->beliefs[i] != at->values[i])
                divide(at->values[i], at->beliefs[i], at->shape->operands[i].length, how);
    }
}

HMP_KERNEL static void distribute_weights(workspace *work, const hmp_pass *pass, const hmp_beliefs *beliefs) {
    if (work->how.maximises)
        distribute_clusters(work, pass, beliefs, (hmp_arithmetic){.maximises = true});
    else
        distribute_clusters(work, pass, beliefs, (hmp_arithmetic){0});
}

// The best state of the eliminated variable, given the entry of the cluster's message. Leaves the operands there.
HMP_INLINE hmp_index best_state(workspace *work, size_t entry) {
    const hmp_table_cluster *at = &work->at;
    const hmp_table_shape *shape = at->shape;
    if (shape->matrix != HMP_NONE && !work->how.in_logs) return hmp_best_row(at, entry);
    for (hmp_index slot = shape->scope_count - 1; slot > 0; entry /= (size_t)shape->sizes[slot--])
        for (hmp_index i = 0; i < shape->operand_count; i++)
            at->position[i] += entry % (size_t)shape->sizes[slot] * shape->operands[i].stride[slot];
    hmp_index best = 0;
    long double most = -INFINITY; // the pass up took the operands in another order, so a double might not hold this
    for (hmp_index state = 0; state < shape->sizes[0]; state++) {
        long double weight = hmp_one(work->how);
        for (hmp_index i = 0; i < shape->operand_count; i++) {
            double value = at->values[i][hmp_block_start(at, i, state)];
            weight = work->how.in_logs ? weight + value : weight * value;
        }
        if (weight > most) best = state;
        most = HMP_MAX(most, weight);
    }
    return best;
}

// Returns the chain's first link.
HMP_INLINE hmp_index decode_chain(const workspace *work, hmp_index last, const hmp_beliefs *beliefs) {
    const hmp_index first = work->plan->other_end[last], size = shape_of(work, first)->block;
    const hmp_chain chain = chain_between(work, first, last);
    double *states = beliefs->values + beliefs->start[variable_of(work, first)];
    if (size == 2) hmp_decode_along(chain, 2, states);
    if (size == 3) hmp_decode_along(chain, 3, states);
    if (size == 4) hmp_decode_along(chain, 4, states);
    return first;
}

HMP_KERNEL static void decode(workspace *work, const hmp_pass *pass, const hmp_beliefs *beliefs) {
    for (hmp_index cluster = work->plan->schedule.batch_count - 1; cluster >= 0; cluster--) {
        if (!work->how.in_logs && work->plan->other_end[cluster] < cluster) {
            cluster = decode_chain(work, cluster, beliefs);
            continue;
        }
        visit(work, cluster, work->how);
        const hmp_table_shape *shape = work->at.shape;
        hmp_index outlet = cluster - first_outlet(work);
        size_t entry = shape->scope_count == 1 ? 0 : work->notes[cluster].entry;
        hmp_index state =
            best_state(work, outlet < 0 ? entry : hmp_heaviest(pass->outlets[outlet], shape->message_length));
        if (outlet < 0) beliefs->values[beliefs->start[variable_of(work, cluster)] + (size_t)state] = 1;
        for (hmp_index i = 0; i < shape->operand_count; i++) {
            hmp_index number = operand_number(work, cluster, i);
            size_t chosen = hmp_block_start(&work->at, i, state);
            if (shape->operands[i].source == HMP_FROM_CHILD) work->notes[number].entry = chosen;
            const hmp_index source = shape->operands[i].source;
            if (source == work->graph->group_count)
                work->graph->messages[number].values[chosen] = 1;
            else if (source != HMP_FROM_CHILD && work->graph->groups[source].beliefs)
                work->graph->groups[source].beliefs[(size_t)work->graph->groups[source].entry[number] + chosen] += 1;
            work->at.position[i] = 0;
        }
    }
}

// Writes the belief of each variable of an outlet, folding the outlet's belief down as it goes.
static void report_outlet(const workspace *work, hmp_scope scope, double *joint, const hmp_beliefs *beliefs) {
    size_t rest = length_of(work->graph, scope);
    for (const hmp_index *variable = scope.variables; variable < scope.variables + scope.count; variable++) {
        double *belief = beliefs->values + beliefs->start[*variable];
        rest /= (size_t)work->graph->size[*variable];
        for (hmp_index state = 0; state < work->graph->size[*variable]; state++) {
            const double *slice = joint + (size_t)state * rest;
            belief[state] = 0;
            for (size_t i = 0; i < rest; i++) {
                belief[state] = hmp_plus(belief[state], slice[i], work->how.maximises);
                if (state > 0) joint[i] = hmp_plus(joint[i], slice[i], work->how.maximises);
            }
        }
    }
}

static void fill(double *values, size_t count, double value) {
    for (size_t i = 0; i < count; i++) values[i] = value;
}

static void set_all_beliefs(const workspace *work, const hmp_beliefs *beliefs, double value) {
    const hmp_graph *graph = work->graph;
    const size_t *arrival = work->plan->arrival;
    fill(beliefs->values, beliefs->start[graph->variable_count], value);
    for (hmp_index first = 0, end = 1; first < graph->message_count; first = end++) { // those that adjoin, together
        double *values = graph->messages[first].values;
        while (end < graph->message_count && graph->messages[end].values == values + (arrival[end] - arrival[first]))
            end++;
        fill(values, arrival[end] - arrival[first], value);
    }
}

// Blame for a variable that several regions have is handed down to them all. In place of a belief, the first entry of
// a message then tells which of its variables is meant: -1 for the first, -2 for the second, and so on.
static hmp_index find_culprit(const workspace *work, const hmp_pass *pass) {
    if (work->dead_end != HMP_NONE) return variable_of(work, work->dead_end);
    for (hmp_index i = 0; i < pass->region->outlet_count; i++)
        if (pass->outlets[i][0] < 0) return pass->region->outlets[i].variables[-1 - (int)pass->outlets[i][0]];
    return HMP_NONE;
}

static void blame(const workspace *work, hmp_index variable, const hmp_beliefs *beliefs) {
    const hmp_graph *graph = work->graph;
    set_all_beliefs(work, beliefs, 1);
    fill(beliefs->values + beliefs->start[variable], (size_t)graph->size[variable], 0);
    for (const hmp_joint *message = graph->messages; message < graph->messages + graph->message_count; message++)
        for (hmp_index i = 0; i < message->count; i++)
            if (message->variables[i] == variable) message->values[0] = -1 - i;
}

static void distribute(const hmp_pass *pass, const hmp_beliefs *beliefs) {
    workspace *work = pass->work;
    hmp_index culprit = find_culprit(work, pass);
    if (culprit != HMP_NONE) {
        blame(work, culprit, beliefs);
        return;
    }
    set_all_beliefs(work, beliefs, 0);
    if (work->is_needed) find_needed(work);
    if (work->plan->options->goal == HMP_MAX_DECODED)
        decode(work, pass, beliefs);
    else if (work->how.in_logs)
        distribute_clusters(work, pass, beliefs, (hmp_arithmetic){true, work->how.maximises});
    else
        distribute_weights(work, pass, beliefs);
    for (hmp_index i = 0; i < pass->region->outlet_count; i++)
        report_outlet(work, pass->region->outlets[i], pass->outlets[i], beliefs);
}

hmp_index hmp_stateless(const hmp_graph *graph, const hmp_beliefs *beliefs) {
    for (hmp_index v = graph->variable_count - 1; v >= 0; v--)
        if (hmp_total(beliefs->values + beliefs->start[v], graph->size[v], false) == 0) return v;
    return HMP_NONE;
}

hmp_table_solver hmp_tables(hmp_table_goal goal) {
    return (hmp_table_solver){{length_of, hmp_plan_tables, collect, distribute}, goal};
}
