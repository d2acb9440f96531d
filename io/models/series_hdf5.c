// A model's data from HDF5 or netCDF: a dataset for each column.

#include "io/files/hdf5_file.h"
#include "io/files/hdf5_input.h"
#include "io/files/rehearsal.h"
#include "io/models/series_rows.h"
#include "io/results/result_layout.h"
#include "io/text/number.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    hid_t id;
    const char *name;
    hmp_data_column column;
} dataset;

typedef struct {
    hmp_data_rows *rows;
    hmp_error *error;
    HMP_LIST(dataset) datasets;
    hsize_t shape[2]; // the second is 0 if there is one axis
} archive;

static bool refuse(const archive *at, const char *name, const char *cause) {
    return hmp_fail(at->error, HMP_BAD_INPUT, "%s, dataset '%s': %s", at->rows->file->data, name, cause);
}

static bool check_shape(archive *at, const dataset *set) {
    hsize_t shape[H5S_MAX_RANK] = {0};
    const hid_t space = H5Dget_space(set->id);
    const int axes = H5Sget_simple_extent_dims(space, shape, NULL);
    H5Sclose(space);
    if (at->datasets.count == 1) memcpy(at->shape, shape, sizeof at->shape);
    if (axes != 1 && (axes != 2 || !at->rows->series->model->has_steps || set->column.role != HMP_VALUE_COLUMN))
        return refuse(at, set->name,
                      "it must have one axis, or for a variable of a model with steps two: sequence and step");
    if ((double)shape[0] * (double)HMP_MAX(shape[1], 1) * (double)at->datasets.count * sizeof(double) >
        (double)hmp_machine_memory() / 2)
        return refuse(at, set->name, "with it, the data would fill half of the memory");
    const char *fault = hmp_dataset_fault(set->id, H5Aexists(set->id, "_FillValue") > 0);
    if (fault) return refuse(at, set->name, fault);
    return !memcmp(at->shape, shape, sizeof at->shape) ||
           refuse(at, set->name, "its shape differs from that of the others");
}

static bool open_dataset(archive *at, hid_t file, const char *name) {
    dataset set = {.name = name};
    const char *fault = hmp_bind_column(at->rows, name, &set.column);
    if (!fault && set.column.role == HMP_IGNORED_COLUMN) return true;
    H5L_info_t link;
    if (!fault && (H5Lget_info(file, name, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_EXTERNAL ||
                   (set.id = H5Dopen2(file, name, H5P_DEFAULT)) < 0))
        fault = "it is not a dataset of this file";
    if (fault) return refuse(at, name, fault);
    HMP_PUSH(at->datasets, set);
    return check_shape(at, &set);
}

static double attribute_or(hid_t set, const char *name, double otherwise) {
    double value = 0;
    return hmp_read_number_attribute(set, name, &value) ? value : otherwise;
}

// As netCDF's conventions have it.
typedef struct {
    double fill, missing, scale, offset;
} packing;

static packing packing_of(hid_t set) {
    return (packing){attribute_or(set, "_FillValue", NAN), attribute_or(set, "missing_value", NAN),
                     attribute_or(set, "scale_factor", 1), attribute_or(set, "add_offset", 0)};
}

static double unpacked(double value, packing how) {
    return value == how.fill || value == how.missing ? NAN : value * how.scale + how.offset;
}

static bool take_number(hmp_data_rows *rows, const hmp_data_column *column, int64_t row, double value) {
    hmp_series *series = rows->series;
    if (column->role != HMP_VALUE_COLUMN && !hmp_is_step(value)) return false;
    if (column->role == HMP_STEP_COLUMN) HMP_PUSH(rows->step, (int64_t)value);
    if (column->role == HMP_SEQUENCE_COLUMN) {
        char name[HMP_REAL_TEXT_SIZE];
        const int length = snprintf(name, sizeof name, "%.0f", value);
        HMP_PUSH(rows->sequence, hmp_names_add(&series->names, name, (size_t)length));
    }
    if (column->role != HMP_VALUE_COLUMN || isnan(value)) return true;
    const bool is_discrete = column->variable->is_discrete;
    if (is_discrete) value = hmp_state_worth(column->variable, value);
    series->cells.items[row * series->width + column->cell] = value;
    return is_discrete ? value != HMP_NONE : isfinite(value);
}

static hsize_t rows_at_once(const archive *at) { return HMP_MAX((1 << 18) / HMP_MAX(at->shape[1], 1), 1); }

static bool read_dataset(archive *at, const dataset *set, hmp_arena *scratch) {
    const hsize_t width = HMP_MAX(at->shape[1], 1), at_once = rows_at_once(at);
    const packing how = packing_of(set->id);
    double *values = HMP_NEW(scratch, double, width *at_once);
    for (hsize_t first = 0; first < at->shape[0] && at->error->status == HMP_OK; first += at_once) {
        const hmp_row_span block = {(int64_t)first, HMP_MIN(at_once, at->shape[0] - first)};
        if (!hmp_get_rows(set->id, block, H5T_NATIVE_DOUBLE, values))
            refuse(at, set->name, "it cannot be read as numbers");
        for (hsize_t i = 0; i < block.count * width && at->error->status == HMP_OK; i++)
            if (!take_number(at->rows, &set->column, (int64_t)(first * width + i), unpacked(values[i], how)))
                refuse(at, set->name,
                       hmp_format(scratch, "%g, in row %llu, is not a value that it can have", values[i],
                                  (unsigned long long)(first + i / width)));
    }
    return at->error->status == HMP_OK;
}

static hid_t open_datasets(archive *at) {
    const char *path = at->rows->file->data;
    const hid_t file = hmp_hdf5_open(path);
    size_t count = 0;
    const char **names = file < 0 ? NULL : hmp_list_members(file, false, &at->rows->series->arena, &count);
    if (!names) hmp_fail(at->error, HMP_BAD_INPUT, "%s: it cannot be read as HDF5", path);
    for (size_t i = 0; names && i < count && at->error->status == HMP_OK; i++) open_dataset(at, file, names[i]);
    return file;
}

// All of the file's structure, and the first block of each dataset.
static void rehearse(const void *context) {
    archive at = *(const archive *)context;
    open_datasets(&at);
    if (at.error->status != HMP_OK) return;
    at.shape[0] = HMP_MIN(at.shape[0], rows_at_once(&at));
    hmp_add_data_rows(at.rows, at.shape[0] * HMP_MAX(at.shape[1], 1));
    hmp_arena scratch = {0};
    for (size_t i = 0; i < at.datasets.count; i++, hmp_arena_reset(&scratch))
        read_dataset(&at, &at.datasets.items[i], &scratch);
}

bool hmp_read_hdf5_rows(hmp_data_rows *rows, hmp_error *error) {
    archive at = {rows, error};
    hmp_series *series = rows->series;
    hmp_arena scratch = {0};
    if (!hmp_rehearse(rows->file->data, rehearse, &at, error)) return false;
    const hid_t file = open_datasets(&at);
    if (error->status == HMP_OK) hmp_add_data_rows(rows, at.shape[0] * HMP_MAX(at.shape[1], 1));
    for (size_t i = 0; i < at.datasets.count; i++) {
        hmp_arena_reset(&scratch);
        if (error->status == HMP_OK) read_dataset(&at, &at.datasets.items[i], &scratch);
        H5Dclose(at.datasets.items[i].id);
    }
    if (file >= 0) H5Fclose(file);
    if (error->status == HMP_OK && at.shape[1]) {
        series->count = (int64_t)at.shape[0];
        series->start = HMP_NEW(&series->arena, int64_t, series->count + 1);
        for (int64_t s = 0; s <= series->count; s++) series->start[s] = s * (int64_t)at.shape[1];
    }
    free(at.datasets.items);
    hmp_arena_free(&scratch);
    return error->status == HMP_OK;
}
