// The network's variables are those of the whole sequence, and then each step's, in the model's order.

#include "model/laws/unrolled_network.h"

#include "model/laws/unrolled.h"

#include <inttypes.h>

static hmp_id lasting_count(const hmp_model *model) {
    size_t count = 0;
    while (count < model->variables.count && !model->variables.items[count].recurs) count++;
    return (hmp_id)count;
}

static const hmp_index *add_variables(const hmp_series *series, hmp_network *network) {
    const hmp_model *model = series->model;
    const hmp_id lasting = lasting_count(model), each_step = (hmp_id)model->variables.count - lasting;
    const hmp_id count = network->total_variables = network->variable_count =
        lasting + each_step * hmp_step_count(series, 0);
    hmp_index *observed = HMP_NEW(&network->arena, hmp_index, count);
    network->states = HMP_NEW(&network->arena, hmp_index, count);
    network->state_names = HMP_NEW(&network->arena, const char **, count);
    for (hmp_id n = 0; n < count; n++) {
        const hmp_index v = (hmp_index)(n < lasting ? n : lasting + (n - lasting) % each_step);
        const hmp_when when = {0, n < lasting ? 0 : (n - lasting) / each_step};
        const hmp_model_variable *variable = &model->variables.items[v];
        const char *name =
            n < lasting ? variable->name
                        : hmp_format(&network->arena, "%s(%" PRId64 ")", variable->name, hmp_step_name(series, when));
        const double *value = hmp_value_of(series, v, when);
        hmp_names_add_string(&network->variable_names, name);
        network->states[n] = variable->size;
        network->state_names[n] = variable->parts;
        observed[n] = value ? (hmp_index)*value : HMP_NONE;
    }
    return observed;
}

// With no room made yet, it only counts.
static void add_factors(const hmp_series *series, hmp_network *network, int64_t *slots, int64_t *entries) {
    const hmp_model *model = series->model;
    const hmp_id each_step = (hmp_id)model->variables.count - lasting_count(model);
    network->factor_count = *slots = *entries = 0;
    for (int64_t step = -1; step < hmp_step_count(series, 0); step++)
        for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
            if (!hmp_holds_at(law, step)) continue;
            const hmp_free_slots all = hmp_free_among(model, law, ~0U);
            for (int slot = 0; network->scopes && slot < law->slot_count; slot++)
                network->scopes[*slots + slot] =
                    law->slots[slot].variable +
                    (hmp_variable_in(model, law, slot)->recurs ? (step - law->slots[slot].back) * each_step : 0);
            for (size_t entry = 0; network->scopes && entry < all.length; entry++) {
                hmp_setting setting;
                hmp_set_entry(model, law, &all, entry, &setting);
                network->tables[(size_t)*entries + entry] =
                    law->table ? law->table[entry] : exp(hmp_log_weight(model, law, &setting));
            }
            *slots += law->slot_count;
            *entries += (int64_t)all.length;
            network->factor_count++;
            network->is_directed &= law->form == HMP_TABLE_LAW;
            if (!network->scopes) continue;
            network->scope_start[network->factor_count] = *slots;
            network->table_start[network->factor_count] = *entries;
        }
}

const hmp_index *hmp_unroll_network(const hmp_series *series, hmp_network *network) {
    *network = (hmp_network){series->model->path, .is_whole = true, .is_directed = true};
    int64_t slots = 0, entries = 0;
    add_factors(series, network, &slots, &entries);
    network->total_factors = network->factor_count;
    network->scope_start = HMP_ZEROED(&network->arena, int64_t, network->factor_count + 1);
    network->table_start = HMP_ZEROED(&network->arena, int64_t, network->factor_count + 1);
    network->scopes = HMP_NEW(&network->arena, hmp_id, slots);
    network->tables = HMP_NEW(&network->arena, double, entries);
    add_factors(series, network, &slots, &entries);
    return add_variables(series, network);
}
