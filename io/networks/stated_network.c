// Finds things in a builder's lists.

#include "io/networks/stated_network.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void hmp_extend_label(hmp_label *to, const char *before, const char *text) {
    size_t used = strlen(to->text);
    (void)snprintf(to->text + used, sizeof to->text - used, "%s%.80s", before, text);
}

hmp_label hmp_variable_label(const hmp_builder *builder, hmp_id variable) {
    hmp_label name = {0};
    if (builder->variable_names.count)
        hmp_extend_label(&name, "", hmp_name(&builder->variable_names, (hmp_index)variable));
    else
        (void)snprintf(name.text, sizeof name.text, "variable %" PRId64, variable);
    return name;
}

const char *hmp_stated_name(const hmp_builder *builder, hmp_id variable, int64_t state) {
    return hmp_name(&builder->state_keys, builder->first_state.items[variable] + (hmp_index)state) + sizeof variable;
}

hmp_stated_shape hmp_shape_of(const hmp_builder *builder, size_t factor) {
    int64_t first = factor ? builder->scope_end.items[factor - 1] : 0;
    int count = (int)(builder->scope_end.items[factor] - first);
    return (hmp_stated_shape){count ? builder->scopes.items + first : NULL, count,
                              builder->table_end.items[factor] - (factor ? builder->table_end.items[factor - 1] : 0)};
}

hmp_id hmp_child_of(hmp_stated_shape scope) { return scope.variables[scope.count - 1]; }

hmp_index hmp_row_length(const hmp_builder *builder, hmp_stated_shape scope) {
    return scope.count ? builder->states.items[hmp_child_of(scope)] : 1;
}

hmp_label hmp_row_label(const hmp_builder *builder, hmp_stated_shape scope, int64_t row) {
    hmp_label name = {"the row"};
    if (row == HMP_DEFAULT_ROW) name = (hmp_label){"the default row"};
    int64_t stride = scope.entries / hmp_row_length(builder, scope);
    for (int i = 0; row != HMP_DEFAULT_ROW && i < scope.count - 1; i++) {
        hmp_index states = builder->states.items[scope.variables[i]];
        stride /= states;
        hmp_extend_label(&name, i ? ", " : " (", hmp_stated_name(builder, scope.variables[i], row / stride % states));
        if (i == scope.count - 2) hmp_extend_label(&name, "", ")");
    }
    hmp_extend_label(&name, " of ", hmp_variable_label(builder, hmp_child_of(scope)).text);
    return name;
}

bool hmp_check_has_states(const hmp_builder *builder, hmp_id variable) {
    return builder->states.items[variable] ||
           HMP_REFUSE(builder, builder->variable_line.items[variable], "%s has no states",
                      hmp_variable_label(builder, variable).text);
}
