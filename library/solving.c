// The calls that solve a graph. They see that the ranks agree on it, and give it to the engine.

#include "cluster/infer.h"
#include "cluster/mpi_team.h"
#include "continuous.h"
#include "guard.h"
#include "hmp/parallel.h"
#include "message/table.h"

#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    hmp_factor_graph *graph;
    hmp_options options;
    const hmp_team *team;
} request;

static bool check_options(const hmp_options *options, hmp_error *error) {
    const struct {
        const char *name;
        int64_t value;
    } counts[] = {{"particles", options->particles},
                  {"rounds", options->rounds},
                  {"parts", options->parts},
                  {"memory", options->memory},
                  {"cluster_limit", options->cluster_limit},
                  {"samples", options->samples}};
    for (size_t i = 0; i < HMP_COUNT(counts); i++)
        if (counts[i].value < 0) return hmp_fail(error, HMP_BAD_INPUT, "the option %s is negative", counts[i].name);
    return (unsigned)options->messages <= HMP_PARTICLE_MESSAGES ||
           hmp_fail(error, HMP_BAD_INPUT, "the option messages is %d, which is no hmp_messages", options->messages);
}

#define HASH(list, seed) XXH3_64bits_withSeed((list).items, (list).count * sizeof *(list).items, seed)

static int64_t fingerprint(const hmp_factor_graph *graph, const hmp_options *options) {
    const int64_t settings[] = {options->messages, options->particles,     options->rounds,
                                options->parts,    options->memory,        options->map,
                                options->samples,  options->cluster_limit, (int64_t)options->seed};
    uint64_t hash = XXH3_64bits(settings, sizeof settings);
    hash = XXH3_64bits_withSeed(options->method, strlen(options->method), hash);
    hash = HASH(graph->variables, HASH(graph->values, HASH(graph->states, hash)));
    hash = HASH(graph->scope_start, HASH(graph->scopes, HASH(graph->tables, hash)));
    hash = HASH(graph->factors, HASH(graph->factor_variables, HASH(graph->numbers, hash)));
    return (int64_t)(hash >> 1);
}

// Ranks that went by different graphs would wait for each other for ever.
static bool check_ranks(const request *asked, hmp_error *error) {
    if (asked->team->size == 1) return true;
    const int64_t own = fingerprint(asked->graph, &asked->options);
    int64_t extremes[] = {own, -own};
    asked->team->reduce(asked->team, extremes, HMP_COUNT(extremes), HMP_MAX_INT64);
    return extremes[0] == -extremes[1] ||
           hmp_fail(error, HMP_BAD_INPUT, "every rank must build the same graph, and give the same options");
}

static bool solve_discrete(const hmp_context *context, hmp_reduced_graph *reduced, const request *asked,
                           hmp_error *error) {
    hmp_graph_answer *kept = &asked->graph->answer;
    hmp_question *question = &reduced->question;
    question->task = asked->options.map ? HMP_TASK_MAP : HMP_TASK_MARGINALS;
    question->method = asked->options.method;
    question->samples = asked->options.samples;
    question->damping = NAN;
    hmp_answer answer = {0};
    if (hmp_answer_network(context, &reduced->network, question, &answer, error)) {
        const hmp_index *states = reduced->network.states, *end = states + reduced->network.variable_count;
        size_t bytes = 0;
        for (const hmp_index *size = states; context->team->rank == 0 && size < end; size++)
            bytes += (size_t)*size * sizeof(double);
        double *probabilities = context->team->gather(context->team, answer.probability, bytes, &kept->arena, &bytes);
        for (double *own = probabilities; asked->options.map && states < end; own += *states++) {
            const size_t best = hmp_heaviest(own, (size_t)*states);
            for (size_t state = 0; state < (size_t)*states; state++) own[state] = state == best;
        }
        hmp_gather_beliefs(asked->graph, probabilities, context->team);
        hmp_fact_text(context->run, "method", answer.method ? answer.method : question->method);
        kept->outcome = (hmp_outcome){answer.log_weight, answer.is_exact};
        if (answer.unsettled) hmp_fail(error, HMP_INCOMPLETE, "%s", answer.unsettled);
    }
    hmp_arena_free(&answer.arena);
    return error->status == HMP_OK;
}

// Some methods keep tables of their own course, for which a caller has no use.
static void ignore_table(hmp_sink *sink, const hmp_table *table) { (void)sink, (void)table; }

static void ignore_rows(hmp_sink *sink, const char *table, int64_t first_row, size_t count, const void *const *values) {
    (void)sink, (void)table, (void)first_row, (void)count, (void)values;
}

static bool solve_reduced(const request *asked, hmp_reduced_graph *reduced, hmp_error *error) {
    const hmp_options *options = &asked->options;
    const hmp_settings settings = {.parts = options->parts,
                                   .rounds = options->rounds,
                                   .particles = options->particles,
                                   .seed = options->seed,
                                   .cluster_limit = options->cluster_limit,
                                   .memory = options->memory,
                                   .messages = options->messages};
    const hmp_context context = {asked->team, settings, &(hmp_monitor){0}, &(hmp_sink){ignore_table, ignore_rows},
                                 &asked->graph->answer.run};
    if (reduced->continuous.variable_count == 0) return solve_discrete(&context, reduced, asked, error);
    if (options->map || strcmp(options->method, "auto") != 0 || options->cluster_limit || options->samples)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "the options method, map, cluster_limit and samples need every hidden variable to be "
                        "discrete, and variable %d is not",
                        reduced->origin[0]);
    return hmp_solve_continuous(&context, reduced, asked->graph, error);
}

static void solve(void *state) {
    const request *asked = state;
    hmp_factor_graph *graph = asked->graph;
    hmp_error *error = &graph->error, fault = {0};
    if (graph->variables.count == 0) hmp_fail(error, HMP_BAD_INPUT, "the graph has no variables");
    check_options(&asked->options, error);
    if (!hmp_agree(asked->team, error) || !check_ranks(asked, error)) return;

    hmp_arena arena = {0};
    hmp_reduced_graph reduced;
    hmp_apply_evidence(graph, &reduced, &arena, &fault);
    if (hmp_agree(asked->team, &fault)) solve_reduced(asked, &reduced, error);
    if (!hmp_agree(asked->team, &fault)) *error = fault; // whatever else went wrong followed from it
    graph->is_answered = error->status == HMP_OK || error->status == HMP_INCOMPLETE;
    graph->answer.outcome.log_evidence += reduced.log_constant;
    graph->answer.outcome.has_converged = error->status == HMP_OK;
    hmp_arena_free(&arena);
}

// A rank that has no graph must still tell the others. False if memory ran out.
static bool solve_with(const hmp_team *team, hmp_factor_graph *graph, const hmp_options *options, hmp_status *status) {
    hmp_factor_graph missing = {.is_broken = true};
    if (!graph) hmp_fail(&missing.error, HMP_FAILED, "%s", hmp_last_error(NULL));
    request asked = {graph ? graph : &missing, options ? *options : (hmp_options){0}, team};
    if (!asked.options.method) asked.options.method = "auto";
    graph = asked.graph;
    graph->is_answered = false;
    hmp_graph_answer_free(&graph->answer);
    if (!graph->is_broken) graph->error.status = HMP_OK;
    const bool has_memory = hmp_guard((hmp_guarded_work){solve, &asked, .frees = true}, &graph->error);
    if (!has_memory) graph->answer = (hmp_graph_answer){0};
    *status = graph->error.status;
    return has_memory;
}

hmp_status hmp_solve(hmp_factor_graph *graph, const hmp_options *options) {
    hmp_status status = HMP_OK;
    solve_with(&hmp_solo, graph, options, &status);
    return status;
}

// NULL if there is nothing wrong with it.
static const char *fault_of(MPI_Comm communicator) {
    int has_started = 0, has_ended = 0, is_between_groups = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended) return "MPI is not running: call MPI_Init first, or use hmp_solve";
    if (communicator == MPI_COMM_NULL) return "the communicator is MPI_COMM_NULL";
    MPI_Comm_test_inter(communicator, &is_between_groups);
    return is_between_groups ? "the communicator is an intercommunicator" : NULL;
}

static hmp_status refuse(hmp_factor_graph *graph, hmp_status status, const char *cause) {
    if (!graph) return HMP_FAILED;
    if (!graph->is_broken) graph->error.status = HMP_OK;
    hmp_fail(&graph->error, status, "%s", cause);
    graph->is_answered = false;
    return graph->error.status;
}

// A copy of the communicator keeps the engine's messages apart from the caller's.
hmp_status hmp_solve_on(hmp_factor_graph *graph, const hmp_options *options, MPI_Comm communicator) {
    const char *fault = fault_of(communicator);
    if (fault) return refuse(graph, HMP_BAD_INPUT, fault);
    MPI_Comm own = MPI_COMM_NULL;
    if (MPI_Comm_dup(communicator, &own) != MPI_SUCCESS)
        return refuse(graph, HMP_FAILED, "the communicator could not be duplicated");
    MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL); // the engine would not notice that a message was lost
    hmp_mpi_context context;
    const hmp_team team = hmp_mpi_team(own, &context);
    hmp_status status = HMP_OK;
    if (solve_with(&team, graph, options, &status) || team.size == 1)
        MPI_Comm_free(&own);
    else
        MPI_Comm_call_errhandler(communicator, MPI_ERR_NO_MEM);
    return status;
}
