// The loop of rounds, and the exchange of messages over cut edges.

#include "run/rounds.h"

#include "base/mail.h"
#include "base/rows.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE 1e-9
enum {
    USUAL_ROUNDS = 1000,
    SWEEPS = 4,        // in a round. A part is in cache after the first, so the rest are cheap
    DAMPED_SWEEPS = 2, // more would undo the damping, as the other parts see it
    PATIENCE = 10,     // the rounds in which the largest change must halve
};

// One end of a cut edge. It also heads a message on its way there, so its size keeps doubles aligned.
typedef struct {
    int32_t part;
    hmp_index shared, edge;
    int32_t unused;
} address;

// A shared variable, and its cut edges.
typedef struct {
    hmp_message_shape shape;
    hmp_index edge_count;
    bool has_news;
    size_t length;        // of a message
    address *far_end;     // [edge]
    double *said, *heard; // [edge][length]
} junction;

typedef struct {
    hmp_iteration *iteration;
    junction *junctions;
    hmp_index junction_count;
    bool is_awake, has_news;
    int64_t variables, cut_edges;
} live_part;

struct hmp_rounds {
    const hmp_context *context;
    const hmp_iterative_problem *problem;
    int32_t first, count; // of this rank's parts
    live_part *parts;
    hmp_tally tally;
    int64_t cut_edges;
    hmp_error unblamed; // the evidence is impossible, but no factor has been named
    struct {
        hmp_convergence outcome;
        hmp_effort effort;
        double last_mark;
    } course;                 // the same on every rank
    HMP_LIST(double) changes; // the largest of each round
    hmp_mail mail;
    hmp_ranks neighbours; // at the far ends of the cut edges
    hmp_arena arena, scratch;
};

static int rank_of(const hmp_rounds *self, int32_t part) {
    return hmp_share_owner(self->problem->part_count, part, self->context->team->size);
}

static junction *junction_at(const hmp_rounds *self, address end) {
    return &self->parts[end.part - self->first].junctions[end.shared];
}

// The copies of a variable find each other on the rank of its home.
typedef struct {
    hmp_key key;
    address at;
    int64_t claims;
} copy;

static void add_junctions(hmp_rounds *self, int32_t number, const hmp_part *part) {
    const hmp_edge_arithmetic *arithmetic = self->problem->solver->messages;
    junction *junctions = HMP_NEW(&self->arena, junction, part->shared_count);
    size_t edges = 0, numbers = 0;
    for (hmp_index i = 0; i < part->shared_count; i++) {
        hmp_shared shared = part->shared[i];
        hmp_message_shape shape = {part->graph.size[shared.variable], part->graph.axes};
        junctions[i] = (junction){shape, abs(shared.claims), .length = arithmetic->length(shape)};
        edges += (size_t)junctions[i].edge_count;
        numbers += 2 * (size_t)junctions[i].edge_count * junctions[i].length;
        self->cut_edges += shared.claims < 0;
        HMP_POST(&self->mail, rank_of(self, shared.home), copy, shared.key, {number, i}, shared.claims);
    }
    address *far_end = HMP_NEW(&self->arena, address, edges);
    double *messages = HMP_NEW(&self->arena, double, numbers);
    for (junction *at = junctions; at < junctions + part->shared_count; far_end += at++->edge_count) {
        at->far_end = far_end;
        at->said = messages;
        at->heard = messages + (size_t)at->edge_count * at->length;
        for (hmp_index i = 0; i < 2 * at->edge_count; i++, messages += at->length)
            arithmetic->clear(at->shape, messages);
    }
    self->parts[number - self->first] = (live_part){NULL,
                                                    junctions,
                                                    part->shared_count,
                                                    .is_awake = true,
                                                    .variables = part->graph.variable_count,
                                                    .cut_edges = (int64_t)edges};
}

// By key, with the home first.
static int compare_copies(const void *left, const void *right) {
    const copy *a = left, *b = right;
    if (a->key.major != b->key.major) return HMP_COMPARE(a->key.major, b->key.major);
    if (a->key.minor != b->key.minor) return HMP_COMPARE(a->key.minor, b->key.minor);
    return a->claims != b->claims ? HMP_COMPARE(b->claims, a->claims) : HMP_COMPARE(a->at.part, b->at.part);
}

static void join_copies(hmp_rounds *self) {
    typedef struct {
        address near, far;
    } edge;
    const hmp_team *team = self->context->team;
    size_t count = 0;
    copy *copies = hmp_mail_collect(&self->mail, team, sizeof *copies, &self->scratch, &count);
    qsort(copies, count, sizeof *copies, compare_copies);
    address home = {0};
    for (const copy *at = copies; at < copies + count; at++) {
        if (at->claims > 0) {
            home = at->at;
            continue;
        }
        HMP_POST(&self->mail, rank_of(self, home.part), edge, home, at->at);
        HMP_POST(&self->mail, rank_of(self, at->at.part), edge, at->at, home);
        home.edge++;
    }
    const edge *edges = hmp_mail_collect(&self->mail, team, sizeof *edges, &self->scratch, &count);
    for (const edge *at = edges; at < edges + count; at++) {
        junction_at(self, at->near)->far_end[at->near.edge] = at->far;
        (void)hmp_mail_room(&self->mail, rank_of(self, at->far.part), 0);
    }
    self->neighbours = hmp_mail_addressees(&self->mail, &self->arena);
}

hmp_rounds *hmp_rounds_new(const hmp_context *context, const hmp_iterative_problem *problem) {
    const hmp_team *team = context->team;
    hmp_enter(context->monitor, HMP_PLANNING);
    int32_t first = (int32_t)hmp_share_start(problem->part_count, team->rank, team->size);
    int32_t count = (int32_t)hmp_share_start(problem->part_count, team->rank + 1, team->size) - first;
    hmp_arena arena = {0};
    hmp_rounds *self = HMP_NEW(&arena, hmp_rounds, 1);
    live_part *parts = HMP_NEW(&arena, live_part, count);
    *self = (hmp_rounds){context, problem, first, count, parts, .arena = arena};
    for (int32_t i = 0; i < count; i++) {
        hmp_part part;
        problem->build(problem->model, first + i, &self->scratch, &part);
        hmp_tally_part(&self->tally, &part);
        add_junctions(self, first + i, &part);
        parts[i].iteration = problem->solver->start(&part, &self->arena, &self->scratch);
        hmp_arena_reset(&self->scratch);
        hmp_progress(context->monitor, "planning", (i + 1.0) / count);
    }
    join_copies(self);
    return self;
}

// Each edge is told the product of the part's own message and of what was heard on the other edges. Returns how far
// that moves the belief at any far end.
static double speak(hmp_rounds *self, const live_part *part, hmp_index shared) {
    const hmp_edge_arithmetic *arithmetic = self->problem->solver->messages;
    const junction *at = &part->junctions[shared];
    size_t length = at->length, edges = (size_t)at->edge_count, bytes = length * sizeof(double);
    hmp_arena mark = self->scratch;
    double *earlier = HMP_NEW(&self->scratch, double, (edges + 4) * length), *message = earlier + length;
    double *before = message + length, *after = before + length, *later = after + length, largest = 0;
    self->problem->solver->tell(part->iteration, shared, earlier);
    arithmetic->clear(at->shape, later + (edges - 1) * length);
    for (size_t i = edges - 1; i > 0; i--)
        arithmetic->multiply(at->shape, later + i * length, at->heard + i * length, later + (i - 1) * length);
    for (size_t i = 0; i < edges; i++) {
        double *said = at->said + i * length, *heard = at->heard + i * length;
        if (i > 0) arithmetic->multiply(at->shape, earlier, heard - length, earlier);
        arithmetic->multiply(at->shape, earlier, later + i * length, message);
        arithmetic->multiply(at->shape, said, heard, before);
        arithmetic->multiply(at->shape, message, heard, after);
        double change = arithmetic->distance(at->shape, before, after);
        if (change <= TOLERANCE) continue;
        largest = HMP_MAX(largest, change);
        memcpy(said, message, bytes);
        address *letter = hmp_mail_room(&self->mail, rank_of(self, at->far_end[i].part), sizeof *letter + bytes);
        memcpy(mempcpy(letter, &at->far_end[i], sizeof *letter), message, bytes);
        self->tally.bytes_sent += (int64_t)(sizeof *letter + bytes);
    }
    hmp_arena_rewind(&self->scratch, mark);
    return largest;
}

static void receive(hmp_rounds *self) {
    hmp_parcels parcels = hmp_mail_trade(&self->mail, self->context->team, self->neighbours, &self->scratch);
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (const char *next = parcel->data, *end = next + parcel->bytes; next < end;) {
            const address *letter = (const address *)next;
            junction *at = junction_at(self, *letter);
            memcpy(at->heard + (size_t)letter->edge * at->length, letter + 1, at->length * sizeof(double));
            at->has_news = self->parts[letter->part - self->first].has_news = true;
            next += sizeof *letter + at->length * sizeof(double);
        }
}

static void take_news(hmp_rounds *self, live_part *part) {
    const hmp_iterative_solver *solver = self->problem->solver;
    for (hmp_index shared = 0; part->has_news && shared < part->junction_count; shared++) {
        junction *at = &part->junctions[shared];
        if (!at->has_news) continue;
        double *product =
            at->edge_count == 1 ? at->heard : hmp_copy(&self->scratch, at->heard, at->length, sizeof(double));
        for (size_t i = 1; i < (size_t)at->edge_count; i++)
            solver->messages->multiply(at->shape, product, at->heard + i * at->length, product);
        solver->hear(part->iteration, shared, product);
        at->has_news = false;
    }
    part->has_news = false;
}

static void blame(hmp_rounds *self, int32_t i, hmp_error *error) {
    hmp_error found = {0};
    bool names_factor =
        self->problem->blame(self->problem->model, self->first + i, self->parts[i].iteration->emptied, &found);
    hmp_fail(names_factor ? error : &self->unblamed, found.status, "%s", found.message);
}

// Returns the largest change on this rank, or infinity if the evidence is impossible.
static double run_round(hmp_rounds *self, const hmp_effort *effort, hmp_error *error) {
    const hmp_iterative_problem *problem = self->problem;
    double largest = 0;
    for (int32_t i = 0; i < self->count && error->status == HMP_OK; i++) {
        live_part *part = &self->parts[i];
        if (!part->is_awake && !part->has_news) continue;
        hmp_arena_reset(&self->scratch);
        take_news(self, part);
        double change = problem->solver->improve(part->iteration, effort, &self->scratch);
        part->is_awake = change > effort->tolerance;
        for (hmp_index shared = 0; shared < part->junction_count; shared++) {
            double moved = speak(self, part, shared);
            change = HMP_MAX(change, moved);
        }
        largest = HMP_MAX(largest, change);
        if (part->iteration->emptied != HMP_NONE) blame(self, i, error);
    }
    hmp_arena_reset(&self->scratch);
    receive(self);
    return error->status == HMP_OK ? HMP_MIN(largest, DBL_MAX) : INFINITY;
}

static hmp_effort effort_with(double damping) {
    return (hmp_effort){damping > 0 ? DAMPED_SWEEPS : SWEEPS, damping, TOLERANCE};
}

static void write_changes(hmp_rounds *self) {
    static const hmp_table_form form = {"rounds",
                                        {{"change", HMP_COLUMN_REAL, .description = "the most that a belief moved"}}};
    hmp_rows rows = {&form, {{.real = self->changes.items}}};
    hmp_write_whole(self->context->sink, self->context->team, &rows, (size_t)self->course.outcome.rounds);
}

static void write_parts(hmp_rounds *self) {
    static const hmp_table_form form = {
        "parts",
        {{"variables", HMP_COLUMN_INTEGER, .description = "with its copies of shared ones"},
         {"edges_cut", HMP_COLUMN_INTEGER, .description = "that join it to other parts"}}};
    hmp_rows rows = hmp_new_rows(&form, (size_t)self->count, &self->scratch);
    for (int32_t i = 0; i < self->count; i++) {
        rows.cells[0].integer[i] = self->parts[i].variables;
        rows.cells[1].integer[i] = self->parts[i].cut_edges;
    }
    hmp_declare_form(self->context->sink, &form, self->problem->part_count);
    hmp_write_rows(self->context->sink, &rows, self->first, (size_t)self->count);
}

static void record(hmp_rounds *self, hmp_convergence *outcome, double damping) {
    const hmp_team *team = self->context->team;
    hmp_tally tally = self->tally;
    int64_t inexact = 0;
    for (const live_part *part = self->parts; part < self->parts + self->count; part++) {
        tally.messages += part->iteration->messages;
        inexact += !part->iteration->is_exact;
    }
    outcome->is_exact = hmp_sum(team, inexact) == 0;
    if (!outcome->is_exact) tally.relaxed_edges = tally.edges;
    hmp_record_tally(self->context, tally, self->problem->part_count, outcome->rounds);
    hmp_fact_integer(self->context->run, "edges_cut", hmp_sum(team, self->cut_edges));
    hmp_fact_real(self->context->run, "damping", damping);
    write_changes(self);
    write_parts(self);
}

static void keep_rounds(void *state, hmp_loop *loop) {
    hmp_rounds *self = state;
    HMP_KEEP(loop, "course", HMP_NONE, &self->course, 1);
    HMP_RESERVE(self->changes, (size_t)self->course.outcome.rounds + 1);
    HMP_KEEP(loop, "course", HMP_NONE, self->changes.items, self->course.outcome.rounds);
    hmp_agree(loop->team, &self->unblamed);
    HMP_KEEP(loop, "course", HMP_NONE, &self->unblamed, 1);
    hmp_keep_sums(loop, "tally", &self->tally, sizeof self->tally);
    for (int32_t number = self->first; number < self->first + self->count; number++) {
        live_part *part = &self->parts[number - self->first];
        HMP_KEEP(loop, "cut edges", number, &part->is_awake, 1);
        HMP_KEEP(loop, "cut edges", number, &part->has_news, 1);
        for (junction *at = part->junctions; at < part->junctions + part->junction_count; at++) {
            HMP_KEEP(loop, "cut edges", number, &at->has_news, 1);
            HMP_KEEP(loop, "cut edges", number, at->said, (size_t)at->edge_count * at->length);
            HMP_KEEP(loop, "cut edges", number, at->heard, (size_t)at->edge_count * at->length);
        }
        self->problem->solver->keep(part->iteration, loop, number);
    }
}

static bool run_rounds(hmp_rounds *self, hmp_loop *loop, hmp_error *error) {
    enum { CHANGE, MEETING_IS_DUE, NEWS }; // a round's one reduction
    const hmp_context *context = self->context;
    int32_t limit = context->settings.rounds ? context->settings.rounds : USUAL_ROUNDS;
    hmp_convergence *outcome = &self->course.outcome;
    while (outcome->rounds < limit && !outcome->has_converged) {
        self->course.effort.is_last = outcome->rounds + 1 == limit;
        double news[NEWS] = {[CHANGE] = run_round(self, &self->course.effort, error)};
        news[MEETING_IS_DUE] = hmp_is_meeting_due(loop);
        context->team->reduce(context->team, news, NEWS, HMP_MAX_DOUBLE);
        outcome->change = news[CHANGE];
        if (isinf(outcome->change)) return hmp_agree(context->team, error);
        outcome->has_converged = outcome->change <= TOLERANCE;
        HMP_RESERVE(self->changes, (size_t)outcome->rounds + 1);
        self->changes.items[outcome->rounds++] = outcome->change;
        double settled = outcome->has_converged ? 1 : log(outcome->change) / log(TOLERANCE);
        hmp_progress(context->monitor, "solving", HMP_MAX(settled, (double)outcome->rounds / limit));
        if (outcome->rounds % PATIENCE == 0) {
            if (isnan(self->problem->damping) && outcome->change > self->course.last_mark / 2)
                self->course.effort = effort_with(0.5);
            self->course.last_mark = outcome->change;
        }
        if (news[MEETING_IS_DUE] > 0 && !hmp_checkpoint(loop, error)) return false;
    }
    if (!hmp_agree(context->team, &self->unblamed))
        return hmp_fail(error, self->unblamed.status, "%s", self->unblamed.message);
    return true;
}

bool hmp_rounds_run(hmp_rounds *self, hmp_convergence *outcome, hmp_error *error) {
    hmp_enter(self->context->monitor, HMP_SOLVING);
    self->course.effort = effort_with(isnan(self->problem->damping) ? 0 : self->problem->damping);
    self->course.last_mark = INFINITY;
    hmp_loop loop = {"rounds", self->context->team, keep_rounds, self};
    bool is_done = hmp_begin_loop(&loop, self->context->monitor, error) && run_rounds(self, &loop, error);
    hmp_end_loop(&loop);
    *outcome = self->course.outcome;
    if (is_done) record(self, outcome, self->course.effort.damping);
    return is_done;
}

double hmp_rounds_finish(hmp_rounds *self) {
    double *terms = HMP_NEW(&self->arena, double, self->count);
    for (int32_t i = 0; i < self->count; i++) {
        hmp_arena_reset(&self->scratch);
        hmp_enter(self->context->monitor, HMP_SOLVING);
        hmp_beliefs beliefs;
        terms[i] = self->problem->solver->finish(self->parts[i].iteration, &beliefs, &self->scratch);
        hmp_enter(self->context->monitor, HMP_WRITING);
        self->problem->report(self->problem->model, self->first + i, &beliefs);
    }
    hmp_enter(self->context->monitor, HMP_WRITING);
    return hmp_sum_reals(self->context->team, terms, (size_t)self->count);
}

void hmp_rounds_free(hmp_rounds *self) {
    free(self->changes.items);
    hmp_mail_free(&self->mail);
    hmp_arena_free(&self->scratch);
    hmp_arena arena = self->arena;
    hmp_arena_free(&arena);
}
