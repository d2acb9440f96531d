// Opens a graph file, and checks all that can be checked without reading its numbers.

#include "io/networks/graph_layout.h"

#include "io/files/hdf5_file.h"
#include "io/files/hdf5_input.h"
#include "io/networks/graph_file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_NUMBERS 1e12 // in one dataset

bool hmp_graph_fault(const hmp_graph_layout *layout, const char *dataset, int64_t row, const char *format, ...) {
    char cause[512], place[32] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (row != HMP_NONE) (void)snprintf(place, sizeof place, ", row %" PRId64, row);
    return hmp_fail(layout->error, HMP_BAD_INPUT, "%s: %s%s: %s", layout->path, dataset, place, cause);
}

static hid_t keep(hmp_graph_layout *self, hid_t id) {
    if (id >= 0) HMP_PUSH(self->open, id);
    return id;
}

// Tables may hold any numbers, and the rest only integers.
static bool open_dataset(hmp_graph_layout *self, const char *name, bool is_real, hmp_graph_dataset *dataset) {
    *dataset = (hmp_graph_dataset){name, keep(self, H5Dopen2(self->open.items[0], name, H5P_DEFAULT)), .width = 1};
    if (dataset->id < 0) return hmp_graph_fault(self, name, HMP_NONE, "this dataset is missing or damaged");
    H5T_class_t kind = H5Tget_class(keep(self, H5Dget_type(dataset->id)));
    if (kind != H5T_INTEGER && !(is_real && kind == H5T_FLOAT))
        return hmp_graph_fault(self, name, HMP_NONE, "must hold %s", is_real ? "real numbers or integers" : "integers");
    hid_t space = keep(self, H5Dget_space(dataset->id));
    dataset->axes = H5Sget_simple_extent_dims(space, dataset->shape, NULL);
    if (dataset->axes < 1) return hmp_graph_fault(self, name, HMP_NONE, "must be an array, not a single value");
    double numbers = 1;
    for (int axis = 0; axis < dataset->axes; axis++) numbers *= (double)HMP_MAX(dataset->shape[axis], 1);
    if (numbers > MOST_NUMBERS) return hmp_graph_fault(self, name, HMP_NONE, "has more than %g numbers", MOST_NUMBERS);
    dataset->rows = (int64_t)dataset->shape[0];
    for (int axis = 1; axis < dataset->axes; axis++) dataset->width *= (int64_t)dataset->shape[axis];
    const char *fault = hmp_dataset_fault(dataset->id, false);
    return !fault || hmp_graph_fault(self, name, HMP_NONE, "%s", fault);
}

static bool check_list(const hmp_graph_layout *self, const hmp_graph_dataset *dataset) {
    return dataset->axes == 1 ||
           hmp_graph_fault(self, dataset->name, HMP_NONE, "must have one axis, not %d", dataset->axes);
}

static bool check_uniform(const hmp_graph_layout *self, const hmp_factor_group *group) {
    const hmp_graph_dataset *variables = &group->variables, *tables = &group->tables, *table = &group->table;
    if (variables->axes > 2)
        return hmp_graph_fault(self, variables->name, HMP_NONE, "must have a row for each factor, not %d axes",
                               variables->axes);
    if (tables->axes != 2 && tables->axes != variables->width + 1)
        return hmp_graph_fault(self, tables->name, HMP_NONE,
                               "has %d axes, but needs one for its rows, and then either one for each of a factor's "
                               "%" PRId64 " variables or one for all its entries",
                               tables->axes, variables->width);
    const hmp_graph_dataset *listed = table->id < 0 ? tables : table;
    if (listed->rows != group->count && (listed == table || listed->rows != 1))
        return hmp_graph_fault(self, listed->name, HMP_NONE, "has %" PRId64 " rows, but %s has %" PRId64, listed->rows,
                               variables->name, group->count);
    return table->id < 0 || check_list(self, table);
}

static bool check_ragged(const hmp_graph_layout *self, const hmp_factor_group *group) {
    if (group->table.id >= 0)
        return hmp_graph_fault(self, group->table.name, HMP_NONE, "a group with arity cannot share tables");
    return check_list(self, &group->arity) && check_list(self, &group->variables) && check_list(self, &group->tables);
}

// The paths of a group's members, in the order of their names; or NULL.
static const char **list_paths(hmp_graph_layout *self, const char *group, size_t *count) {
    hid_t id = keep(self, H5Gopen2(self->open.items[0], group, H5P_DEFAULT));
    const char **paths = hmp_list_members(id, false, &self->arena, count);
    for (size_t i = 0; i < *count; i++) paths[i] = hmp_format(&self->arena, "%s/%s", group, paths[i]);
    if (!paths) hmp_graph_fault(self, group, HMP_NONE, "must be a group, of at most %d members", INT16_MAX);
    return paths;
}

// A misspelt `table` or `arity` would change the meaning of the rest, so nothing unknown is passed over.
static bool open_group(hmp_graph_layout *self, const char *path) {
    hmp_factor_group group = {.table.id = H5I_INVALID_HID, .arity.id = H5I_INVALID_HID, .first = self->factor_count};
    size_t count = 0;
    const char **members = list_paths(self, path, &count);
    if (!members) return false;
    for (size_t i = 0; i < count; i++) {
        const char *name = members[i] + strlen(path) + 1;
        if (!strcmp(name, "variables") || !strcmp(name, "tables")) continue;
        hmp_graph_dataset *optional = !strcmp(name, "table")   ? &group.table
                                      : !strcmp(name, "arity") ? &group.arity
                                                               : NULL;
        if (!optional)
            return hmp_graph_fault(self, members[i], HMP_NONE,
                                   "a group of factors holds only variables, tables, table and arity");
        if (!open_dataset(self, members[i], false, optional)) return false;
    }
    if (!open_dataset(self, hmp_format(&self->arena, "%s/variables", path), false, &group.variables) ||
        !open_dataset(self, hmp_format(&self->arena, "%s/tables", path), true, &group.tables))
        return false;
    group.count = group.arity.id < 0 ? group.variables.rows : group.arity.rows;
    self->factor_count += group.count;
    HMP_PUSH(self->groups, group);
    return group.arity.id < 0 ? check_uniform(self, &group) : check_ragged(self, &group);
}

static bool check_version(const hmp_graph_layout *self, hid_t file) {
    double version = 0;
    if (!hmp_read_number_attribute(file, HMP_GRAPH_ATTRIBUTE, &version) || !(version >= 1))
        return hmp_fail(self->error, HMP_BAD_INPUT,
                        "%s: an HDF5 file, but not a graph: it needs the attribute " HMP_GRAPH_ATTRIBUTE " = %d",
                        self->path, HMP_GRAPH_VERSION);
    return version <= HMP_GRAPH_VERSION ||
           hmp_fail(self->error, HMP_BAD_INPUT,
                    "%s: the graph has format %g, and this hmp reads up to %d; use a newer hmp", self->path, version,
                    HMP_GRAPH_VERSION);
}

bool hmp_open_graph_layout(hmp_graph_layout *self) {
    hid_t file = keep(self, hmp_hdf5_open(self->path));
    if (file < 0)
        return hmp_fail(self->error, HMP_BAD_INPUT, "%s: the HDF5 file is cut short, damaged or still being written",
                        self->path);
    if (!check_version(self, file) || !open_dataset(self, "/states", false, &self->states) ||
        !check_list(self, &self->states))
        return false;
    if (self->states.rows == 0) return hmp_graph_fault(self, "/states", HMP_NONE, "there are no variables");
    size_t count = 0;
    const char **groups = list_paths(self, "/factors", &count);
    for (size_t i = 0; groups && i < count; i++)
        if (!open_group(self, groups[i])) return false;
    return groups != NULL;
}

void hmp_close_graph_layout(hmp_graph_layout *self) {
    while (self->open.count) (void)H5Idec_ref(self->open.items[--self->open.count]);
    free(self->open.items);
    free(self->groups.items);
    hmp_arena_free(&self->arena);
}
