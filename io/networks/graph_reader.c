// Reads one rank's share of a graph file, and checks its numbers.

#include "io/networks/graph_file.h"

#include "base/lookup.h"
#include "io/files/rehearsal.h"
#include "io/networks/graph_layout.h"
#include "io/results/result_layout.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

// A graph with no more numbers than this is read whole by every rank, so that every method can take it.
enum { LARGEST_WHOLE = 1 << 22 };
enum { MOST_STATES = 1 << 24, LARGEST_TABLE = 1 << 28, MOST_VARIABLES_A_FACTOR = 1 << 10 };

// This rank's rows of one group.
typedef struct {
    const hmp_factor_group *group;
    hmp_row_span rows;
    int64_t *scope_start, *table_start; // from its first factor on
    int64_t first_slot, first_entry;    // in a ragged group's lists
} slice;

typedef struct {
    hmp_graph_layout layout;
    const hmp_team *team;
    hmp_network *network;
    int64_t memory;
    slice *slices;
    const hmp_index *place; // in `sizes`, of each slot of a scope; NULL if every variable has sizes[0] states
    const int64_t *sizes;
    hmp_arena scratch;
} reader;

// Collective, with the same outcome on every rank.
static bool all_well(reader *self) { return hmp_agree(self->team, self->layout.error); }

static bool read_rows(reader *self, const hmp_graph_dataset *dataset, hmp_row_span rows, hid_t type, void *values) {
    return dataset->width == 0 || hmp_get_rows(dataset->id, rows, type, values) ||
           hmp_graph_fault(&self->layout, dataset->name, HMP_NONE,
                           "rows %" PRId64 " to %" PRId64 " are damaged, or need a filter that this HDF5 lacks",
                           rows.first, rows.first + (int64_t)rows.count - 1);
}

// Nothing is allocated for a share until it is known to fit.
static bool check_room(reader *self, double count, const char *what, double most) {
    if (count > most || count * sizeof(double) > (double)self->memory)
        return hmp_fail(self->layout.error, HMP_BAD_INPUT,
                        "%s: one rank would hold %.3g %s, and the limit is %.3g; use more ranks%s", self->layout.path,
                        count, what, HMP_MIN(most, (double)self->memory / sizeof(double)),
                        count > most ? "" : " or --memory");
    return true;
}

static hmp_row_span share_of(const reader *self, int64_t total) {
    int64_t first = hmp_own_start(self->team, total);
    return (hmp_row_span){first, (size_t)hmp_own_count(self->team, total)};
}

static bool read_states(reader *self) {
    hmp_network *network = self->network;
    hmp_row_span rows = share_of(self, network->total_variables);
    if (!check_room(self, (double)rows.count, "variables", HMP_LOOKUP_LIMIT)) return false;
    network->first_variable = rows.first;
    network->variable_count = (hmp_id)rows.count;
    network->states = HMP_NEW(&network->arena, hmp_index, rows.count);
    if (!read_rows(self, &self->layout.states, rows, H5T_NATIVE_INT32, network->states)) return false;
    for (hmp_id v = 0; v < network->variable_count; v++)
        if (network->states[v] < 1 || network->states[v] > MOST_STATES)
            return hmp_graph_fault(&self->layout, "/states", rows.first + v, "a variable must have from 1 to %d states",
                                   MOST_STATES);
    return true;
}

static bool make_slices(reader *self) {
    hmp_network *network = self->network;
    hmp_row_span rows = share_of(self, network->total_factors);
    if (!check_room(self, (double)rows.count, "factors", HMP_LOOKUP_LIMIT)) return false;
    network->first_factor = rows.first;
    network->factor_count = (hmp_id)rows.count;
    network->scope_start = HMP_NEW(&network->arena, int64_t, rows.count + 1);
    network->table_start = HMP_NEW(&network->arena, int64_t, rows.count + 1);
    network->scope_start[0] = network->table_start[0] = 0;
    self->slices = HMP_NEW(&self->scratch, slice, self->layout.groups.count);
    for (size_t g = 0, done = 0; g < self->layout.groups.count; done += self->slices[g++].rows.count) {
        const hmp_factor_group *group = &self->layout.groups.items[g];
        int64_t first = HMP_MAX(rows.first - group->first, 0);
        int64_t end = HMP_MIN(rows.first + network->factor_count - group->first, group->count);
        self->slices[g] = (slice){
            group, {first, (size_t)HMP_MAX(end - first, 0)}, network->scope_start + done, network->table_start + done};
    }
    return true;
}

static bool is_ragged(const slice *at) { return at->group->arity.id >= 0; }

static bool read_arities(reader *self, slice *at) {
    const hmp_graph_dataset *source = is_ragged(at) ? &at->group->arity : &at->group->variables;
    if (is_ragged(at) && !read_rows(self, source, at->rows, H5T_NATIVE_INT64, at->scope_start + 1)) return false;
    for (size_t f = 0; f < at->rows.count; f++) {
        int64_t arity = is_ragged(at) ? at->scope_start[f + 1] : source->width;
        if (arity < 0 || arity > MOST_VARIABLES_A_FACTOR)
            return hmp_graph_fault(&self->layout, source->name, at->rows.first + (int64_t)f,
                                   "a factor must have from 0 to %d variables, not %" PRId64, MOST_VARIABLES_A_FACTOR,
                                   arity);
        at->scope_start[f + 1] = at->scope_start[f] + arity;
    }
    return true;
}

// Collective. Where this rank's rows begin in one of a ragged group's lists.
static int64_t find_in_list(reader *self, const slice *at, const hmp_graph_dataset *list, const int64_t *start) {
    int64_t length = start[at->rows.count] - start[0], total = hmp_sum(self->team, length);
    if (total != list->rows)
        hmp_graph_fault(&self->layout, list->name, HMP_NONE, "has %" PRId64 " numbers, but the factors need %" PRId64,
                        list->rows, total);
    return hmp_sum_below(self->team, length);
}

static bool check_scope(reader *self, const slice *at, size_t f) {
    const hmp_id *scope = self->network->scopes + at->scope_start[f];
    for (int64_t i = 0; i < at->scope_start[f + 1] - at->scope_start[f]; i++) {
        const char *fault =
            scope[i] < 0 || scope[i] >= self->network->total_variables ? "is not a row of /states" : NULL;
        for (int64_t j = 0; j < i; j++)
            if (scope[j] == scope[i]) fault = "is in one factor twice";
        if (!fault) continue;
        int64_t row =
            is_ragged(at) ? at->first_slot + at->scope_start[f] - at->scope_start[0] + i : at->rows.first + (int64_t)f;
        return hmp_graph_fault(&self->layout, at->group->variables.name, row, "variable %" PRId64 " %s", scope[i],
                               fault);
    }
    return true;
}

static bool read_scopes(reader *self, slice *at) {
    hmp_row_span list = {at->first_slot, (size_t)(at->scope_start[at->rows.count] - at->scope_start[0])};
    if (!read_rows(self, &at->group->variables, is_ragged(at) ? list : at->rows, H5T_NATIVE_INT64,
                   self->network->scopes + at->scope_start[0]))
        return false;
    for (size_t f = 0; f < at->rows.count; f++)
        if (!check_scope(self, at, f)) return false;
    return true;
}

// Collective.
static void look_up_sizes(reader *self) {
    const hmp_network *network = self->network;
    int64_t extremes[] = {INT64_MIN, INT64_MIN};
    for (hmp_id v = 0; v < network->variable_count; v++) {
        extremes[0] = HMP_MAX(extremes[0], network->states[v]);
        extremes[1] = HMP_MAX(extremes[1], -network->states[v]);
    }
    self->team->reduce(self->team, extremes, HMP_COUNT(extremes), HMP_MAX_INT64);
    self->sizes = hmp_copy(&self->scratch, extremes, 1, sizeof *extremes);
    if (extremes[0] == -extremes[1]) return;
    hmp_lookup lookup = hmp_lookup_new(self->team, network->total_variables, network->scopes,
                                       (size_t)network->scope_start[network->factor_count], &self->scratch);
    int64_t *sizes = HMP_NEW(&self->scratch, int64_t, lookup.length);
    for (hmp_index v = 0; v < lookup.count; v++) sizes[v] = network->states[v];
    hmp_lookup_fetch(&lookup, sizes);
    self->place = lookup.place;
    self->sizes = sizes;
}

// Where a table has an axis for each variable, each must fit: a transposed table has the right number of entries too.
static bool measure_tables(reader *self, slice *at) {
    const hmp_graph_dataset *tables = &at->group->tables,
                            *blamed = is_ragged(at) ? &at->group->arity : &at->group->variables;
    for (size_t f = 0; f < at->rows.count; f++) {
        int64_t row = at->rows.first + (int64_t)f, entries = 1;
        for (int64_t slot = at->scope_start[f], axis = 1; slot < at->scope_start[f + 1]; slot++, axis++) {
            int64_t size = self->sizes[self->place ? self->place[slot] : 0];
            if (tables->axes > 2 && (hsize_t)size != tables->shape[axis])
                return hmp_graph_fault(
                    &self->layout, blamed->name, row,
                    "variable %" PRId64 " has %" PRId64 " states, but axis %" PRId64 " of %s has %llu",
                    self->network->scopes[slot], size, axis, tables->name, (unsigned long long)tables->shape[axis]);
            entries *= size;
            if (entries > LARGEST_TABLE)
                return hmp_graph_fault(&self->layout, blamed->name, row, "its table would have over %d entries",
                                       LARGEST_TABLE);
        }
        if (!is_ragged(at) && entries != tables->width)
            return hmp_graph_fault(&self->layout, blamed->name, row,
                                   "these variables have %" PRId64 " joint states, but a row of %s has %" PRId64
                                   " entries",
                                   entries, tables->name, tables->width);
        at->table_start[f + 1] = at->table_start[f] + entries;
    }
    return true;
}

static bool read_weights(reader *self, const hmp_graph_dataset *tables, hmp_row_span rows, double *weights) {
    if (!read_rows(self, tables, rows, H5T_NATIVE_DOUBLE, weights)) return false;
    for (int64_t i = 0; i < (int64_t)rows.count * tables->width; i++)
        if (!(weights[i] >= 0 && weights[i] <= DBL_MAX))
            return hmp_graph_fault(&self->layout, tables->name, rows.first + i / tables->width,
                                   "%g is not a weight, which must be finite and not negative (and not a logarithm)",
                                   weights[i]);
    return true;
}

static bool read_shared_tables(reader *self, const slice *at, double *weights) {
    const hmp_graph_dataset *tables = &at->group->tables, *table = &at->group->table;
    if (!check_room(self, (double)(tables->rows * tables->width), "entries of shared tables", DBL_MAX)) return false;
    double *shared = HMP_NEW(&self->scratch, double, tables->rows * tables->width);
    int64_t *chosen = HMP_ZEROED(&self->scratch, int64_t, at->rows.count);
    if (!read_weights(self, tables, (hmp_row_span){0, (size_t)tables->rows}, shared) ||
        (table->id >= 0 && !read_rows(self, table, at->rows, H5T_NATIVE_INT64, chosen)))
        return false;
    for (size_t f = 0; f < at->rows.count; f++) {
        if (chosen[f] < 0 || chosen[f] >= tables->rows)
            return hmp_graph_fault(&self->layout, table->name, at->rows.first + (int64_t)f,
                                   "%" PRId64 " is not a row of %s", chosen[f], tables->name);
        weights = mempcpy(weights, shared + chosen[f] * tables->width, (size_t)tables->width * sizeof *weights);
    }
    return true;
}

static bool read_tables(reader *self, slice *at) {
    const hmp_factor_group *group = at->group;
    double *weights = self->network->tables + at->table_start[0];
    hmp_row_span list = {at->first_entry, (size_t)(at->table_start[at->rows.count] - at->table_start[0])};
    if (is_ragged(at)) return read_weights(self, &group->tables, list, weights);
    if (group->table.id >= 0 || group->tables.rows != group->count) return read_shared_tables(self, at, weights);
    return read_weights(self, &group->tables, at->rows, weights);
}

// Collective.
static bool each_slice(reader *self, bool (*step)(reader *, slice *)) {
    for (slice *at = self->slices; at < self->slices + self->layout.groups.count; at++)
        if (at->rows.count && !step(self, at)) break;
    return all_well(self);
}

static bool read_factors(reader *self) {
    hmp_network *network = self->network;
    slice *end = self->slices + self->layout.groups.count;
    if (!each_slice(self, read_arities)) return false;
    for (slice *at = self->slices; at < end; at++)
        if (is_ragged(at)) at->first_slot = find_in_list(self, at, &at->group->variables, at->scope_start);
    int64_t slots = network->scope_start[network->factor_count];
    check_room(self, (double)slots, "variables of factors", HMP_LOOKUP_LIMIT / 2.0);
    if (!all_well(self)) return false;
    network->scopes = HMP_NEW(&network->arena, hmp_id, slots);
    if (!each_slice(self, read_scopes)) return false;

    look_up_sizes(self);
    if (!each_slice(self, measure_tables)) return false;
    for (slice *at = self->slices; at < end; at++)
        if (is_ragged(at)) at->first_entry = find_in_list(self, at, &at->group->tables, at->table_start);
    int64_t entries = network->table_start[network->factor_count];
    check_room(self, (double)entries, "table entries", DBL_MAX);
    if (!all_well(self)) return false;
    network->tables = HMP_NEW(&network->arena, double, entries);
    return each_slice(self, read_tables);
}

static bool is_small(const hmp_graph_layout *layout) {
    double numbers = (double)layout->states.rows;
    for (size_t g = 0; g < layout->groups.count; g++) {
        const hmp_factor_group *group = &layout->groups.items[g];
        double tables = (double)(group->arity.id < 0 ? group->count : group->tables.rows);
        numbers += (double)(group->count + group->variables.rows * group->variables.width) +
                   tables * (double)group->tables.width;
    }
    return numbers <= LARGEST_WHOLE;
}

// Collective. Its layout is open.
static void read_share(reader *self) {
    hmp_network *network = self->network;
    network->is_whole = is_small(&self->layout);
    network->total_variables = self->layout.states.rows;
    network->total_factors = self->layout.factor_count;
    if (network->is_whole) self->team = &hmp_solo;
    if (read_states(self)) make_slices(self);
    if (all_well(self)) read_factors(self);
}

// Opening the layout visits all of the file's structure, down to the index of each dataset's chunks.
static void rehearse(const void *context) {
    reader self = *(const reader *)context;
    if (hmp_open_graph_layout(&self.layout) && is_small(&self.layout)) read_share(&self);
}

bool hmp_read_graph(const char *path, const hmp_context *context, hmp_network *network, hmp_error *error) {
    *network = (hmp_network){path};
    reader self = {{path, error}, context->team, network, hmp_memory_limit(&context->settings)};
    if (context->team->rank == 0) hmp_rehearse(path, rehearse, &self, error);
    if (all_well(&self)) hmp_open_graph_layout(&self.layout);
    if (all_well(&self)) read_share(&self);
    hmp_close_graph_layout(&self.layout);
    hmp_arena_free(&self.scratch);
    return hmp_agree(context->team, error);
}
