// Turns a call's options into a request about a model's sequences.

#include "models.h"

#include "io/results/stored_series.h"
#include "run/sequences/sequences.h"

#include <string.h>

bool hmp_open_model(const hmp_call *call, hmp_model_file *file, hmp_error *error) {
    if (hmp_read_model_file(call->operands[0], file, error) && hmp_option_given(call, "data", &file->data))
        file->observed = NULL;
    return hmp_agree(call->team, error);
}

bool hmp_refuse_options(const hmp_call *call, const char *const *names, const char *reason, hmp_error *error) {
    for (; *names; names++)
        if (hmp_option_given(call, *names, NULL)) return hmp_fail(error, HMP_BAD_INPUT, "--%s %s", *names, reason);
    return true;
}

// Unless it is told otherwise, hmp answers for whatever is not observed throughout.
static bool choose_variables(const hmp_call *call, const hmp_series *series, bool *is_wanted, hmp_error *error) {
    const bool is_asked = hmp_option_given(call, "query", NULL);
    for (size_t v = 0; !is_asked && v < series->model->variables.count; v++)
        is_wanted[v] = series->observed[v].has_gaps;
    const char *text = NULL;
    for (int i = 0; (text = hmp_option_text(call, "query", i)); i++)
        for (char *rest = hmp_format(call->arena, "%s", text); rest;) {
            const char *name = strsep(&rest, ",");
            hmp_index variable = HMP_NONE;
            if (!hmp_find_model_variable(series->model, name + strspn(name, " "), "--query", &variable, error))
                return false;
            is_wanted[variable] = true;
        }
    return true;
}

static bool read_timing(const hmp_call *call, const hmp_model *model, hmp_request *request, hmp_error *error) {
    bool filters = false;
    const bool has_mode = hmp_option_given(call, "mode", &filters),
               has_lag = hmp_option_given(call, "lag", &request->lag);
    hmp_option_given(call, "every", &request->every);
    if (has_lag && has_mode && !filters)
        return hmp_fail(error, HMP_BAD_INPUT, "--mode smooth uses every step, so it has no --lag");
    if (filters && !has_lag) request->lag = 0;
    if (request->decodes && request->lag != HMP_NONE)
        return hmp_fail(error, HMP_BAD_INPUT, "--task map uses the whole sequence, so it cannot filter or lag");
    return model->has_steps || hmp_refuse_options(call, (const char *[]){"mode", "lag", "every", "ahead", NULL},
                                                  "needs variables under each_step", error);
}

bool hmp_answer_series(const hmp_call *call, const hmp_context *context, const hmp_model_file *file, hmp_series *series,
                       bool decodes, hmp_error *error) {
    bool *is_wanted = HMP_ZEROED(call->arena, bool, series->model->variables.count);
    hmp_request request = {is_wanted, decodes, HMP_NONE, 1};
    const char *text = NULL;
    for (int i = 0; (text = hmp_option_text(call, "set", i)); i++)
        if (!hmp_fix_variable(series, text, error)) return false;
    hmp_find_gaps(series);
    const bool is_done =
        hmp_refuse_options(call, (const char *[]){"evidence", "samples", "damping", NULL},
                           "is for a discrete network; see --method, or --data and --particles", error) &&
        read_timing(call, series->model, &request, error) && choose_variables(call, series, is_wanted, error) &&
        hmp_infer_series(context, series, request, error);
    if (is_done || error->status == HMP_INCOMPLETE) hmp_store_series(context, file, series, &request);
    return is_done;
}
