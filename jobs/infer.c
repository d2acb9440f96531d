// hmp infer: marginals, or the most probable assignment, of a discrete network or of a model file.

#include "cluster/infer.h"
#include "io/files/file_names.h"
#include "io/networks/evidence.h"
#include "io/networks/network_reader.h"
#include "io/results/stored_network.h"
#include "io/tracking/g2o.h"
#include "model/laws/unrolled_network.h"
#include "models.h"
#include "run/poses/pose_graph.h"
#include "run/sequences/lattice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define METHODS "auto (default), exact, enumerate, bp, gbp, edbp, forward, rejection, weighting or gibbs"

static bool parse_task(const char *text, void *value) {
    bool is_map = !strcasecmp(text, "map");
    *(hmp_task *)value = is_map ? HMP_TASK_MAP : HMP_TASK_MARGINALS;
    return is_map || !strcasecmp(text, "marginals");
}

static bool parse_method(const char *text, void *value) {
    const char **name = value;
    for (size_t i = 0; (*name = hmp_method_name(i)); i++)
        if (!strcasecmp(text, *name)) return true;
    return false;
}

static const hmp_value_type task_value = {"marginals or map", parse_task};
static const hmp_value_type method_value = {METHODS, parse_method};

static const hmp_option options[] = {
    {"evidence", "FILE", &hmp_text_value,
     "what was observed: a CSV of variable,state[,likelihood], or a UAI .evid file; can be repeated"},
    {"set", "VAR=STATE", &hmp_text_value,
     "observe one variable, or give its states likelihoods, as in VAR=0.8,0.2; can be repeated"},
    {"query", "VAR,...", &hmp_text_value, "answer for these variables only (default: all)"},
    {"task", "marginals|map", &task_value, "each variable's probabilities (default), or the most probable assignment"},
    {"method", "METHOD", &method_value, METHODS},
    {"samples", "N", &hmp_samples_value, "how many samples a sampler draws (default: 100000)"},
    {"damping", "D", &hmp_chance_value, "the share of its old value that a message keeps (default: chosen as it runs)"},
    {"data", "FILE", &hmp_text_value, "a model file's observations, as CSV or HDF5, in place of its own"},
    {"mode", "smooth|filter", &hmp_mode_value, "use the whole sequence for each step (default), or only its past"},
    {"lag", "N", &hmp_step_count_value, "use the past and the next N steps"},
    {"ahead", "N", &hmp_step_count_value, "also predict N steps past the end"},
    {"every", "N", &hmp_total_value, "write only every Nth step"},
    {0},
};

typedef struct {
    const hmp_call *call;
    hmp_question question;
    hmp_model_file *model;     // NULL unless the input is one
    const hmp_index *observed; // the state that a model's data gives each variable of its network, or HMP_NONE
} request;

static bool read_statements(const hmp_call *call, hmp_stated_evidence *evidence) {
    const char *text = NULL;
    for (int i = 0; (text = hmp_option_text(call, "evidence", i)); i++) {
        for (int earlier = 0; earlier < i; earlier++)
            if (hmp_same_file(text, hmp_option_text(call, "evidence", earlier)))
                return hmp_fail(evidence->error, HMP_BAD_INPUT,
                                "%s: this file is given twice, so its likelihoods would count double", text);
        if (!hmp_read_evidence(evidence, text)) return false;
    }
    for (int i = 0; (text = hmp_option_text(call, "set", i)); i++)
        if (!hmp_add_setting(evidence, text)) return false;
    return true;
}

// Each variable once, in the order first named. A name that holds a comma needs a --query of its own.
static bool read_queries(const hmp_call *call, const hmp_stated_evidence *evidence, hmp_question *question) {
    hmp_names asked = {0};
    bool good = true;
    const char *text = NULL;
    for (int i = 0; good && (text = hmp_option_text(call, "query", i)); i++) {
        bool is_one_name = hmp_names_find_string(&evidence->network->variable_names, text) != HMP_NONE;
        char *rest = hmp_format(call->arena, "%s", text);
        for (char *name = NULL; good && (name = strsep(&rest, is_one_name ? "" : ","));) {
            hmp_id variable = HMP_NONE;
            good = hmp_find_variable(evidence, name + strspn(name, " "), "--query", &variable);
            hmp_names_add(&asked, &variable, sizeof variable);
        }
    }
    hmp_id *queries = HMP_NEW(call->arena, hmp_id, asked.count);
    for (hmp_index i = 0; i < asked.count; i++) memcpy(&queries[i], hmp_name(&asked, i), sizeof *queries);
    question->queries = queries;
    question->query_count = (size_t)asked.count;
    hmp_names_free(&asked);
    return good;
}

// Other solvers read such a file unasked, so its owner may expect hmp to.
static void mention_unread_evidence(const hmp_call *call) {
    const char *beside = hmp_format(call->arena, "%s.evid", call->operands[0]);
    if (!hmp_option_given(call, "evidence", NULL) && hmp_file_exists(beside))
        hmp_note(call->monitor, "%s is not being used; to use it, add --evidence %s", beside, beside);
}

// The command line has the last word on any variable that it names.
static void add_observed(const request *asked, hmp_stated_evidence *evidence) {
    const hmp_id count = evidence->network->variable_count;
    bool *is_stated = HMP_ZEROED(evidence->arena, bool, count);
    for (size_t i = 0; i < evidence->statements.count; i++) is_stated[evidence->statements.items[i].variable] = true;
    const char *origin = asked->model->data ? asked->model->data : asked->model->model.path;
    for (hmp_id v = 0; v < count; v++)
        if (asked->observed[v] != HMP_NONE && !is_stated[v])
            HMP_PUSH(evidence->statements, (hmp_statement){v, asked->observed[v], NAN, evidence->sources + 1, origin});
}

static bool read_question(request *asked, const hmp_network *network, hmp_error *error) {
    const hmp_call *call = asked->call;
    hmp_stated_evidence evidence = {network, call->arena, error};
    mention_unread_evidence(call);
    if (read_statements(call, &evidence)) read_queries(call, &evidence, &asked->question);
    if (asked->observed) add_observed(asked, &evidence);
    bool good = hmp_agree(call->team, error) && hmp_make_findings(&evidence, call->team, &asked->question);
    free(evidence.statements.items);
    return good;
}

static bool infer_network(const hmp_context *context, request *asked, hmp_network *network, hmp_error *error) {
    if (!read_question(asked, network, error)) return false;
    hmp_store_network(context, network, &asked->question);
    return hmp_infer(context, network, &asked->question, error);
}

static bool read_and_infer(const hmp_context *context, void *problem, hmp_error *error) {
    request *asked = problem;
    hmp_network network = {0};
    bool done = hmp_refuse_options(asked->call, (const char *[]){"data", "mode", "lag", "ahead", "every", NULL},
                                   "is for a model file, whose name ends in .yaml", error) &&
                hmp_read_network(asked->call->operands[0], context, &network, error) &&
                infer_network(context, asked, &network, error);
    hmp_network_free(&network);
    return done;
}

static bool read_and_place(const hmp_context *context, void *path, hmp_error *error) {
    hmp_arena arena = {0};
    hmp_pose_graph poses;
    hmp_read_g2o(path, &arena, &poses, error);
    bool done = hmp_agree(context->team, error) && hmp_solve_pose_graph(context, &poses, error);
    hmp_arena_free(&arena);
    return done;
}

static bool run_on_poses(const hmp_call *call, hmp_error *error) {
    const char *path = call->operands[0];
    for (const hmp_option *option = options; option->name; option++)
        if (hmp_option_text(call, option->name, 0))
            return hmp_fail(error, HMP_BAD_INPUT, "--%s is not for a pose graph, which %s is", option->name, path);
    return hmp_solve_to_result(call, &(hmp_solving){call->operands, 1, read_and_place, (void *)path}, error);
}

static bool infer_unrolled(const hmp_context *context, request *asked, const hmp_series *series, hmp_error *error) {
    hmp_network network;
    asked->observed = hmp_unroll_network(series, &network);
    bool done = infer_network(context, asked, &network, error);
    hmp_network_free(&network);
    return done;
}

// A discrete model with no steps is a network. One with steps becomes a network when a method is named.
static bool infer_model(const hmp_context *context, request *asked, hmp_series *series, hmp_error *error) {
    const hmp_model *model = series->model;
    const char *method = asked->question.method;
    bool can_unroll = series->count == 1;
    for (size_t v = 0; v < model->variables.count; v++) can_unroll &= model->variables.items[v].is_discrete;
    if (!strcmp(method, "auto") && (model->has_steps || !can_unroll))
        return hmp_answer_series(asked->call, context, asked->model, series, asked->question.task == HMP_TASK_MAP,
                                 error);
    if (!can_unroll)
        return hmp_fail(error, HMP_BAD_INPUT, "--method %s needs one sequence of discrete variables; see --messages",
                        method);
    if ((double)hmp_step_count(series, 0) * (double)model->variables.count > 1e7)
        return hmp_fail(error, HMP_BAD_INPUT, "--method %s would unroll this into more than 10^7 variables", method);
    return hmp_refuse_options(asked->call, (const char *[]){"mode", "lag", "every", NULL},
                              "needs variables under each_step, and --method auto", error) &&
           infer_unrolled(context, asked, series, error);
}

static bool read_series_and_infer(const hmp_context *context, void *problem, hmp_error *error) {
    request *asked = problem;
    if (asked->model->lattice.arcs)
        return hmp_refuse_options(
                   asked->call,
                   (const char *[]){"data", "evidence", "set", "query", "mode", "lag", "ahead", "every", NULL},
                   "does not apply to a lattice", error) &&
               hmp_solve_lattice(context, &asked->model->lattice, error);
    hmp_series series;
    if (asked->model->model.has_steps) hmp_option_given(asked->call, "ahead", &asked->model->ahead);
    hmp_read_series(asked->model, &series, error);
    bool done = hmp_agree(context->team, error) && infer_model(context, asked, &series, error);
    hmp_series_free(&series);
    return done;
}

// Ranks that shared a pipe would each get some of its bytes.
static bool refuse_pipes(const hmp_team *team, const char *const *paths, hmp_error *error) {
    for (struct stat status; team->size > 1 && *paths; paths++)
        if (stat(*paths, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))
            hmp_fail(error, HMP_BAD_INPUT, "%s: every rank reads this, so it must be a file and not a pipe", *paths);
    return hmp_agree(team, error);
}

static bool run(const hmp_call *call, hmp_error *error) {
    if (hmp_is_g2o(call->operands[0])) return run_on_poses(call, error);
    request asked = {call, {.task = HMP_TASK_MARGINALS, .method = "auto", .damping = NAN}};
    hmp_option_given(call, "task", &asked.question.task);
    hmp_option_given(call, "method", &asked.question.method);
    hmp_option_given(call, "samples", &asked.question.samples);
    hmp_option_given(call, "damping", &asked.question.damping);

    const char **inputs = HMP_NEW(call->arena, const char *, call->option_count + 3);
    inputs[0] = call->operands[0];
    int count = 1;
    while ((inputs[count] = hmp_option_text(call, "evidence", count - 1))) count++;
    if (!refuse_pipes(call->team, inputs, error)) return false;
    if (!hmp_has_ending(inputs[0], hmp_yaml_endings))
        return hmp_solve_to_result(call, &(hmp_solving){inputs, count, read_and_infer, &asked}, error);

    hmp_model_file model;
    bool done = hmp_open_model(call, asked.model = &model, error);
    if (model.data) inputs[count++] = hmp_format(call->arena, "%s", model.data);
    done = done && hmp_solve_to_result(call, &(hmp_solving){inputs, count, read_series_and_infer, &asked}, error);
    hmp_model_file_free(&model);
    return done;
}

const hmp_command hmp_infer_command = {
    .name = "infer",
    .summary = "Find the marginals or the most probable assignment of a network or a model file",
    .operands = "MODEL",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {options, hmp_hybrid_options, hmp_approximation_options, hmp_solving_options},
    .details = "A model is a YAML model file; UAI, BIF, XMLBIF or Hugin .net text, plain or compressed;\n"
               "or a graph in HDF5.\n"
               "A file named *.g2o is a 2-D pose graph, and gets its most probable poses and their covariances.\n"
               "The method auto is exact where that is within its limits of size, and otherwise says that it is not.\n"
               "\n"
               "Examples:\n"
               "  hmp infer asia.bif --set xray=yes --query lung,tub\n"
               "  hmp infer pedigree.uai --evidence pedigree.uai.evid --task map\n"
               "  hmp infer alarm.net --set HRBP=0.1,0.3,0.9 --method weighting --samples 1e6\n"
               "  hmp infer umbrella.yaml --data days.csv --mode filter --ahead 3\n"
               "  mpirun -n 8 hmp infer grid.h5 --method bp -o beliefs.h5\n",
    .collective = true,
    .can_survey = true,
    .run = run,
};
