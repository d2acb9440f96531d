// Exact inference across parts, as a tree reduction.

#include "run/exact.h"

#include "run/summary.h"
#include "run/windows/windows.h"

#include <stdlib.h>

enum { MOST_LEVELS = 33 };

// A part (on level 0), or the merger of two nodes of the level below. It lives where its first part does.
typedef struct {
    int32_t first_part, height;
    hmp_part part;
    const hmp_region *region;
    hmp_evidence evidence;
    hmp_summary *summary; // going up, and then come back; NULL if the node shares nothing
    hmp_summary *children[2];
    int child_count;
    hmp_trail trail;                          // of a part with a timeline, while it is broken off
    bool is_counted, is_started, is_reported; // of a part; the last two in this pass
} node;

typedef struct {
    node *nodes;
    int32_t count;
} level;

struct hmp_exact {
    const hmp_context *context;
    const hmp_problem *problem;
    hmp_engine engine;
    const hmp_loop *loop; // of this pass
    int64_t passes;
    bool wants_beliefs, is_answered; // in this pass; the parts' summaries have come back
    hmp_evidence evidence;
    level levels[MOST_LEVELS];
    hmp_arena parts;   // those that are kept, and their plans
    hmp_arena mergers; // the levels above, and all summaries
};

hmp_exact *hmp_exact_new(const hmp_context *context, const hmp_problem *problem, hmp_arena *arena) {
    const hmp_team *team = context->team;
    int32_t first = (int32_t)hmp_own_start(team, problem->part_count);
    int32_t count = (int32_t)hmp_own_count(team, problem->part_count);
    hmp_exact *exact = HMP_NEW(arena, hmp_exact, 1);
    *exact = (hmp_exact){context,
                         problem,
                         {problem->solver, hmp_memory_limit(&context->settings), context->monitor},
                         .levels = {{HMP_ZEROED(arena, node, count), count}}};
    for (int32_t i = 0; i < count; i++) exact->levels[0].nodes[i].first_part = first + i;
    return exact;
}

void hmp_exact_free(hmp_exact *exact) {
    for (int32_t i = 0; i < exact->levels[0].count; i++) hmp_trail_free(&exact->levels[0].nodes[i].trail);
    hmp_arena_free(&exact->engine.scratch);
    hmp_arena_free(&exact->parts);
    hmp_arena_free(&exact->mergers);
}

static void build_part(hmp_exact *exact, node *leaf) {
    hmp_enter(exact->engine.monitor, HMP_PLANNING);
    exact->problem->build(exact->problem->model, leaf->first_part, &exact->parts, &leaf->part);
    if (!leaf->is_counted) hmp_tally_part(&exact->engine.tally, &leaf->part);
    leaf->is_counted = true;
}

static void report_part(hmp_exact *exact, node *leaf, const hmp_beliefs *beliefs) {
    leaf->is_reported = true;
    hmp_enter(exact->engine.monitor, HMP_WRITING);
    exact->problem->report(exact->problem->model, &leaf->part, beliefs, &exact->engine.scratch);
    hmp_enter(exact->engine.monitor, HMP_SOLVING);
}

// Plans the node, into `arena`, if that has not been done.
static bool pass_up(hmp_exact *exact, node *at, hmp_arena *arena, hmp_pass *pass, hmp_error *error) {
    hmp_engine *engine = &exact->engine;
    hmp_arena_reset(&engine->scratch);
    if (!at->region) {
        hmp_enter(engine->monitor, HMP_PLANNING);
        if (exact->problem->prepare)
            exact->problem->prepare(exact->problem->model, (hmp_id)at->height << 32 | at->first_part, arena, &at->part);
        at->region =
            engine->solver->plan(engine->solver, &at->part.graph, engine->memory, arena, &engine->scratch, error);
        if (!at->region) return false;
        hmp_arena_reset(&engine->scratch);
    }
    hmp_enter(engine->monitor, HMP_SOLVING);
    *pass = (hmp_pass){&at->part.graph, at->region};
    engine->tally.messages += at->region->message_count;
    engine->solver->collect(pass, &engine->scratch);
    at->evidence = pass->evidence;
    return true;
}

static void summarise(hmp_exact *exact, node *at, const hmp_pass *pass) {
    at->summary = at->part.shared_count ? hmp_summarise(exact->engine.solver, &at->part, pass, &exact->mergers) : NULL;
    if (at->summary) at->summary->sender = at->first_part;
}

static void pass_down(hmp_exact *exact, node *at, const hmp_pass *pass) {
    hmp_engine *engine = &exact->engine;
    if (at->summary) hmp_answer_outlets(engine->solver, at->summary, pass);
    hmp_beliefs beliefs = hmp_new_beliefs(engine->solver, &at->part.graph, &engine->scratch);
    engine->solver->distribute(pass, &beliefs);
    engine->tally.messages += at->region->message_count;
    if (at->child_count == 0) report_part(exact, at, &beliefs);
}

static bool filter_part(hmp_exact *exact, node *leaf, hmp_error *error) {
    hmp_beliefs beliefs;
    if (!hmp_resume_windows(&exact->engine, &leaf->part, exact->loop, &leaf->trail, &beliefs, error)) return false;
    if (leaf->trail.marks.count) return true;
    leaf->evidence = leaf->trail.evidence;
    leaf->evidence.log_evidence += leaf->part.log_constant;
    hmp_trail_free(&leaf->trail);
    report_part(exact, leaf, &beliefs);
    return true;
}

// A part that shares nothing is finished at once, and the next one is built in the same memory.
static bool start_part(hmp_exact *exact, node *leaf, bool wants_beliefs, hmp_error *error) {
    hmp_arena mark = exact->parts;
    if (!leaf->region) build_part(exact, leaf);
    if (wants_beliefs && leaf->part.timeline) {
        if (!filter_part(exact, leaf, error)) return false;
    } else {
        hmp_pass pass;
        if (!pass_up(exact, leaf, &exact->parts, &pass, error)) return false;
        summarise(exact, leaf, &pass);
        if (!wants_beliefs || leaf->summary) return true;
        pass_down(exact, leaf, &pass);
    }
    if (exact->problem->keeps_parts) return true;
    if (mark.current == exact->parts.current && mark.used == exact->parts.used) return true;
    hmp_arena_rewind(&exact->parts, mark);
    leaf->region = NULL;
    return true;
}

static hmp_parcel parcel_to(hmp_exact *exact, int64_t part, const hmp_summary *summary) {
    exact->engine.tally.bytes_sent += (int64_t)summary->bytes;
    return (hmp_parcel){hmp_share_owner(exact->problem->part_count, part, exact->context->team->size), summary,
                        summary->bytes};
}

static int32_t first_part_on(int height, int32_t part) { return (int32_t)((int64_t)part >> height << height); }

// Makes level `height` from the summaries of the one below. They arrive in the order of their senders' parts.
static level merge_level(hmp_exact *exact, int height) {
    const level *below = &exact->levels[height - 1];
    hmp_parcels parcels = {HMP_NEW(&exact->mergers, hmp_parcel, below->count), 0};
    for (const node *at = below->nodes; at < below->nodes + below->count; at++)
        if (at->summary)
            parcels.items[parcels.count++] = parcel_to(exact, first_part_on(height, at->first_part), at->summary);
    parcels = exact->context->team->swap(exact->context->team, parcels, &exact->mergers);

    level merged = {HMP_ZEROED(&exact->mergers, node, parcels.count), 0};
    for (size_t i = 0; i < parcels.count; i++) {
        hmp_summary *summary = (hmp_summary *)parcels.items[i].data;
        int32_t first_part = first_part_on(height, summary->sender);
        if (merged.count == 0 || merged.nodes[merged.count - 1].first_part != first_part)
            merged.nodes[merged.count++] = (node){first_part, height};
        node *at = &merged.nodes[merged.count - 1];
        at->children[at->child_count++] = summary;
    }
    for (node *at = merged.nodes; at < merged.nodes + merged.count; at++)
        at->part = hmp_merge_summaries(exact->engine.solver, at->children, at->child_count, &exact->mergers);
    return merged;
}

static bool is_open(const hmp_exact *exact, int height) {
    const level *at = &exact->levels[height];
    int64_t open = 0;
    for (int32_t i = 0; i < at->count; i++) open += at->nodes[i].summary != NULL;
    return hmp_sum(exact->context->team, open) > 0;
}

static hmp_step_outcome start_step(void *state, int32_t own, hmp_error *error) {
    hmp_exact *exact = state;
    node *leaf = &exact->levels[0].nodes[own];
    if (leaf->is_started) return HMP_STEP_SKIPPED;
    leaf->is_started = start_part(exact, leaf, exact->wants_beliefs, error) && !leaf->trail.marks.count;
    if (leaf->trail.marks.count) return HMP_STEP_BROKEN_OFF;
    if (exact->wants_beliefs) hmp_progress(exact->engine.monitor, "solving", (own + 1.0) / exact->levels[0].count);
    return HMP_STEP_DONE;
}

// From the parts' summaries. Sets `top` to the highest level.
static bool go_up(hmp_exact *exact, int *top, hmp_error *error) {
    for (*top = 0; hmp_agree(exact->context->team, error); ++*top) {
        if (!is_open(exact, *top)) return true;
        if (INT64_C(1) << *top >= exact->problem->part_count)
            return hmp_fail(error, HMP_FAILED, "the parts disagree about which variables they share");
        level merged = exact->levels[*top + 1] = merge_level(exact, *top + 1);
        hmp_pass pass;
        for (node *at = merged.nodes;
             at < merged.nodes + merged.count && pass_up(exact, at, &exact->mergers, &pass, error); at++) {
            summarise(exact, at, &pass);
            if (exact->wants_beliefs && !at->summary) pass_down(exact, at, &pass);
        }
    }
    return false;
}

static int compare_to_node(const void *first_part, const void *at) {
    return HMP_COMPARE(*(const int32_t *)first_part, ((const node *)at)->first_part);
}

// Passes up are done again on the way down. That is quicker than fresh memory to keep each node's conditionals in.
static bool finish_node(hmp_exact *exact, node *at, hmp_error *error) {
    hmp_pass pass;
    if (!pass_up(exact, at, at->height ? &exact->mergers : &exact->parts, &pass, error)) return false;
    pass_down(exact, at, &pass);
    return true;
}

static hmp_step_outcome finish_step(void *state, int32_t own, hmp_error *error) {
    hmp_exact *exact = state;
    node *leaf = &exact->levels[0].nodes[own];
    if (leaf->is_reported) return HMP_STEP_SKIPPED;
    if (!leaf->region) build_part(exact, leaf); // it was started before a checkpoint
    finish_node(exact, leaf, error);
    hmp_progress(exact->engine.monitor, "smoothing", (own + 1.0) / exact->levels[0].count);
    return HMP_STEP_DONE;
}

// As far as the parts' summaries.
static bool go_down(hmp_exact *exact, int top, hmp_error *error) {
    for (int height = top; height > 0; height--) {
        const level *above = &exact->levels[height], *below = &exact->levels[height - 1];
        hmp_parcels parcels = {HMP_NEW(&exact->mergers, hmp_parcel, 2 * above->count), 0};
        for (const node *at = above->nodes; at < above->nodes + above->count; at++)
            for (int i = 0; i < at->child_count; i++)
                parcels.items[parcels.count++] = parcel_to(exact, at->children[i]->sender, at->children[i]);
        parcels = exact->context->team->swap(exact->context->team, parcels, &exact->mergers);

        for (size_t i = 0; i < parcels.count; i++) {
            hmp_summary *answer = (hmp_summary *)parcels.items[i].data;
            node *at = bsearch(&answer->sender, below->nodes, (size_t)below->count, sizeof *at, compare_to_node);
            at->summary = answer;
            if (height > 1 && !finish_node(exact, at, error)) break;
        }
        if (!hmp_agree(exact->context->team, error)) return false;
    }
    return true;
}

static hmp_evidence total_evidence(hmp_exact *exact, int top) {
    hmp_evidence total = {0};
    for (const level *at = exact->levels; at <= exact->levels + top; at++) {
        double *terms = HMP_NEW(&exact->mergers, double, at->count);
        for (int32_t i = 0; i < at->count; i++) terms[i] = at->nodes[i].evidence.log_evidence;
        total.log_evidence += hmp_sum_reals(exact->context->team, terms, (size_t)at->count);
        for (int32_t i = 0; i < at->count; i++) terms[i] = at->nodes[i].evidence.chi2;
        total.chi2 += hmp_sum_reals(exact->context->team, terms, (size_t)at->count);
    }
    return total;
}

// Mergers are not kept. They are a small share of the work, and no checkpoint falls among them.
static void keep_pass(void *state, hmp_loop *loop) {
    hmp_exact *exact = state;
    HMP_KEEP(loop, "pass", HMP_NONE, &exact->passes, 1);
    HMP_KEEP(loop, "pass", HMP_NONE, &exact->is_answered, 1);
    HMP_KEEP(loop, "pass", HMP_NONE, &exact->evidence, 1);
    hmp_keep_sums(loop, "tally", &exact->engine.tally, sizeof(hmp_tally));
    for (node *at = exact->levels[0].nodes; at < exact->levels[0].nodes + exact->levels[0].count; at++) {
        size_t bytes = at->summary ? at->summary->bytes : 0;
        HMP_KEEP(loop, "part", at->first_part, &at->is_counted, 1);
        HMP_KEEP(loop, "part", at->first_part, &at->is_started, 1);
        HMP_KEEP(loop, "part", at->first_part, &at->is_reported, 1);
        HMP_KEEP(loop, "part", at->first_part, &at->evidence, 1);
        HMP_KEEP(loop, "part", at->first_part, &bytes, 1);
        if (loop->is_restoring && bytes) at->summary = hmp_allocate(&exact->mergers, bytes, 1);
        hmp_keep(loop, "part", at->first_part, at->summary, bytes);
        hmp_keep_trail(loop, at->first_part, &at->trail);
        if (!loop->is_restoring || !at->is_reported || exact->problem->keep) continue;
        at->is_reported = false;
        at->is_started = at->summary != NULL;
    }
    if (exact->wants_beliefs && exact->problem->keep) exact->problem->keep(exact->problem->model, loop);
}

static bool merge(hmp_exact *exact, hmp_error *error) {
    int top = 0;
    if (!go_up(exact, &top, error)) return false;
    exact->evidence = total_evidence(exact, top);
    return !exact->wants_beliefs || (exact->is_answered = go_down(exact, top, error));
}

static bool run_pass(hmp_exact *exact, bool wants_beliefs, hmp_evidence *evidence, hmp_error *error) {
    hmp_arena_reset(&exact->mergers);
    exact->passes++;
    exact->wants_beliefs = wants_beliefs;
    exact->is_answered = false;
    const level *parts = &exact->levels[0];
    for (node *leaf = parts->nodes; leaf < parts->nodes + parts->count; leaf++) {
        leaf->is_started = leaf->is_reported = false;
        leaf->summary = NULL;
    }
    hmp_loop loop = {"exact", exact->context->team, keep_pass, exact,
                     exact->problem->keep ? exact->context->sink : NULL};
    exact->loop = &loop;
    bool is_done = hmp_begin_loop(&loop, exact->engine.monitor, error) &&
                   hmp_work_through(&loop, parts->count, start_step, error) &&
                   (exact->is_answered || merge(exact, error)) &&
                   (!wants_beliefs || hmp_work_through(&loop, parts->count, finish_step, error));
    hmp_end_loop(&loop);
    exact->loop = NULL;
    if (is_done) *evidence = exact->evidence;
    return is_done;
}

bool hmp_exact_evidence(hmp_exact *exact, hmp_evidence *evidence, hmp_error *error) {
    return run_pass(exact, false, evidence, error);
}

bool hmp_exact_solve(hmp_exact *exact, hmp_evidence *evidence, hmp_error *error) {
    return run_pass(exact, true, evidence, error);
}

hmp_tally hmp_exact_tally(const hmp_exact *exact) { return exact->engine.tally; }

void hmp_exact_record(const hmp_exact *exact) {
    hmp_record_tally(exact->context, exact->engine.tally, exact->problem->part_count, exact->passes);
}
