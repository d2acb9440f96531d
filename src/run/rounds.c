// The loop of rounds, and the exchange of messages over cut edges.

#include "run/rounds.h"

#include "base/mail.h"
#include "base/round_log.h"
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
    FEW_PARTS = 16,    // on a rank, whose rounds are then so short that a reduction after each would tell
};

// One end of a cut edge. It also heads a message on its way there, so its size keeps doubles aligned.
typedef struct {
    int32_t part;
    hmp_index shared, edge;
    int32_t rank;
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
    size_t longest_message;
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
    size_t edges = 0, numbers = 0, longest = 0;
    for (hmp_index i = 0; i < part->shared_count; i++) {
        hmp_shared shared = part->shared[i];
        hmp_message_shape shape = {part->graph.size[shared.variable], part->graph.axes};
        junctions[i] = (junction){shape, abs(shared.claims), .length = arithmetic->length(shape)};
        edges += (size_t)junctions[i].edge_count;
        numbers += 2 * (size_t)junctions[i].edge_count * junctions[i].length;
        longest = HMP_MAX(longest, junctions[i].length);
        self->cut_edges += shared.claims < 0;
        HMP_POST(&self->mail, rank_of(self, shared.home), copy, shared.key,
                 {number, i, .rank = self->context->team->rank}, shared.claims);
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
                                                    longest,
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
        HMP_POST(&self->mail, home.rank, edge, home, at->at);
        HMP_POST(&self->mail, at->at.rank, edge, at->at, home);
        home.edge++;
    }
    const edge *edges = hmp_mail_collect(&self->mail, team, sizeof *edges, &self->scratch, &count);
    for (const edge *at = edges; at < edges + count; at++) {
        junction_at(self, at->near)->far_end[at->near.edge] = at->far;
        (void)hmp_mail_room(&self->mail, at->far.rank, 0);
    }
    self->neighbours = hmp_mail_addressees(&self->mail, &self->arena);
}

hmp_rounds *hmp_rounds_new(const hmp_context *context, const hmp_iterative_problem *problem) {
    const hmp_team *team = context->team;
    hmp_enter(context->monitor, HMP_PLANNING);
    int32_t first = (int32_t)hmp_own_start(team, problem->part_count);
    int32_t count = (int32_t)hmp_own_count(team, problem->part_count);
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

// Sends a message along an edge, if it has changed. Returns how far it moves the belief at the far end, or 0.
static inline double say(hmp_rounds *self, const junction *at, size_t edge, const double *message) {
    double *said = at->said + edge * at->length;
    double change = self->problem->solver->messages->distance(at->shape, at->heard + edge * at->length, said, message);
    if (change <= TOLERANCE) return 0;
    size_t bytes = sizeof(address) + at->length * sizeof *message;
    address *letter = hmp_mail_room(&self->mail, at->far_end[edge].rank, bytes);
    *letter = at->far_end[edge];
    for (size_t i = 0; i < at->length; i++) ((double *)(letter + 1))[i] = said[i] = message[i];
    self->tally.bytes_sent += (int64_t)bytes;
    return change;
}

// Each edge is told the product of the part's own message, which is spoilt, and of what was heard on the other edges.
static double say_to_all(hmp_rounds *self, const junction *at, double *earlier) {
    const hmp_edge_arithmetic *arithmetic = self->problem->solver->messages;
    size_t length = at->length, edges = (size_t)at->edge_count;
    hmp_arena mark = self->scratch;
    double *later = HMP_NEW(&self->scratch, double, edges *length), largest = 0;
    arithmetic->clear(at->shape, later + (edges - 1) * length);
    for (size_t i = edges - 1; i > 0; i--)
        arithmetic->multiply(at->shape, later + i * length, at->heard + i * length, later + (i - 1) * length);
    for (size_t i = 0; i < edges; i++) {
        if (i > 0) arithmetic->multiply(at->shape, earlier, at->heard + (i - 1) * length, earlier);
        arithmetic->multiply(at->shape, later + i * length, earlier, later + i * length);
        double change = say(self, at, i, later + i * length);
        largest = HMP_MAX(largest, change);
    }
    hmp_arena_rewind(&self->scratch, mark);
    return largest;
}

// Returns how far the part's messages move the belief at any far end.
static double speak(hmp_rounds *self, const live_part *part) {
    double *own = HMP_NEW(&self->scratch, double, part->longest_message), largest = 0;
    for (hmp_index shared = 0; shared < part->junction_count; shared++) {
        const junction *at = &part->junctions[shared];
        self->problem->solver->tell(part->iteration, shared, own);
        double change = at->edge_count == 1 ? say(self, at, 0, own) : say_to_all(self, at, own);
        largest = HMP_MAX(largest, change);
    }
    return largest;
}

static void receive(hmp_rounds *self) {
    hmp_parcels parcels = hmp_mail_trade(&self->mail, self->context->team, self->neighbours, &self->scratch);
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (const char *next = parcel->data, *end = next + parcel->bytes; next < end;) {
            const address *letter = (const address *)next;
            junction *at = junction_at(self, *letter);
            double *heard = at->heard + (size_t)letter->edge * at->length;
            for (size_t i = 0; i < at->length; i++) heard[i] = ((const double *)(letter + 1))[i];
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
    hmp_fail_as(names_factor ? error : &self->unblamed, &found);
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
        double moved = speak(self, part);
        largest = HMP_MAX(largest, HMP_MAX(change, moved));
        if (part->iteration->emptied != HMP_NONE) blame(self, i, error);
    }
    hmp_arena_reset(&self->scratch);
    receive(self);
    return error->status == HMP_OK ? HMP_MIN(largest, DBL_MAX) : INFINITY;
}

static hmp_effort effort_with(double damping) {
    return (hmp_effort){damping > 0 ? DAMPED_SWEEPS : SWEEPS, damping, TOLERANCE};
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
    hmp_enter(self->context->monitor, HMP_WRITING);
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
    hmp_write_rounds(self->context->sink, self->context->team, "largest change of a belief", self->changes.items,
                     self->course.outcome.rounds);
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

static void note_round(hmp_rounds *self, double change, int32_t limit) {
    hmp_convergence *outcome = &self->course.outcome;
    outcome->change = change;
    outcome->has_converged = change <= TOLERANCE;
    HMP_RESERVE(self->changes, (size_t)outcome->rounds + 1);
    self->changes.items[outcome->rounds++] = change;
    double settled = outcome->has_converged ? 1 : log(change) / log(TOLERANCE);
    hmp_progress(self->context->monitor, "solving", HMP_MAX(settled, (double)outcome->rounds / limit));
    if (outcome->rounds % PATIENCE != 0) return;
    if (isnan(self->problem->damping) && change > self->course.last_mark / 2) self->course.effort = effort_with(0.5);
    self->course.last_mark = change;
}

// Several rounds may share one reduction, up to the next that can change the effort. No bit depends on that: once all
// parts have settled, further rounds do nothing.
static bool run_spell(hmp_rounds *self, int32_t limit, hmp_loop *loop, hmp_error *error) {
    const hmp_team *team = self->context->team;
    const hmp_convergence *outcome = &self->course.outcome;
    bool is_long = team->size > 1 && self->problem->part_count / team->size <= FEW_PARTS;
    int32_t count = is_long ? HMP_MIN(PATIENCE - outcome->rounds % PATIENCE, limit - outcome->rounds) : 1;
    double own[PATIENCE + 1], all[PATIENCE + 1]; // each round's change, and then whether a meeting is due
    for (int32_t i = 0; i < count; i++) {
        self->course.effort.is_last = outcome->rounds + i + 1 == limit;
        own[i] = run_round(self, &self->course.effort, error);
    }
    own[count] = hmp_is_meeting_due(loop);
    team->reduce(team, memcpy(all, own, ((size_t)count + 1) * sizeof *all), (size_t)count + 1, HMP_MAX_DOUBLE);
    for (int32_t i = 0; i < count && !outcome->has_converged; i++) {
        if (isinf(all[i])) {
            if (!isinf(own[i])) *error = (hmp_error){0}; // it came of that one
            return hmp_agree(team, error);
        }
        note_round(self, all[i], limit);
    }
    return all[count] == 0 || hmp_checkpoint(loop, error);
}

static bool run_rounds(hmp_rounds *self, hmp_loop *loop, hmp_error *error) {
    const hmp_context *context = self->context;
    int32_t limit = context->settings.rounds ? context->settings.rounds : USUAL_ROUNDS;
    while (self->course.outcome.rounds < limit && !self->course.outcome.has_converged)
        if (!run_spell(self, limit, loop, error)) return false;
    if (!hmp_agree(context->team, &self->unblamed)) return hmp_fail_as(error, &self->unblamed);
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
