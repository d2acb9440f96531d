// The groups, datasets and attributes of a result file.

#include "io/results/result_layout.h"

#include "base/memory.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A failed call is noted and the work goes on, so that ranks never differ in the collective calls that they make.
typedef struct {
    bool failed, is_compressed;
    HMP_LIST(hid_t) open;
    hmp_arena text;
} builder;

static void check(builder *build, int64_t outcome) { build->failed |= outcome < 0; }

static hid_t keep(builder *build, hid_t id) {
    check(build, id);
    if (id >= 0) HMP_PUSH(build->open, id);
    return id;
}

static bool finish(builder *build) {
    while (build->open.count) check(build, H5Idec_ref(build->open.items[--build->open.count]));
    free(build->open.items);
    hmp_arena_free(&build->text);
    return !build->failed;
}

static void set_attribute(builder *build, hid_t object, const char *name, hid_t type, hsize_t count, const void *data) {
    hid_t space = keep(build, count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, NULL));
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    check(build, H5Awrite(attribute, type, data));
    check(build, H5Aclose(attribute));
}

static void set_text(builder *build, hid_t object, const char *name, const char *text) {
    if (!text || !*text) return;
    hid_t type = keep(build, H5Tcopy(H5T_C_S1));
    check(build, H5Tset_size(type, strlen(text) + 1));
    set_attribute(build, object, name, type, 1, text);
}

// netCDF needs the order of creation. Without the clock's times, the same tables give the same bytes.
static hid_t creation_list(builder *build, hid_t kind) {
    const unsigned ordered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    hid_t list = keep(build, H5Pcreate(kind));
    check(build, H5Pset_obj_track_times(list, false));
    check(build, H5Pset_attr_creation_order(list, ordered));
    if (kind != H5P_DATASET_CREATE) check(build, H5Pset_link_creation_order(list, ordered));
    return list;
}

hid_t hmp_layout_file(const char *path, hid_t access) {
    builder build = {0};
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation_list(&build, H5P_FILE_CREATE), access);
    set_text(&build, file, "format", HMP_RESULT_FORMAT);
    set_attribute(&build, file, "format_version", H5T_NATIVE_INT, 1, &(int){HMP_RESULT_VERSION});
    set_text(&build, file, "source", "hmp " HMP_VERSION);
    set_text(&build, file, "Conventions", "CF-1.9");
    if (finish(&build)) return file;
    if (file >= 0) (void)H5Fclose(file);
    return H5I_INVALID_HID;
}

size_t hmp_stored_size(const hmp_column *column) {
    if (column->type == HMP_COLUMN_TEXT) return HMP_MAX(column->width, 1);
    if (column->type == HMP_COLUMN_CODE) return column->labels ? sizeof(int8_t) : sizeof(hmp_index);
    return sizeof(int64_t);
}

int64_t hmp_layout_size(const hmp_table *table) {
    enum { ROOM_FOR_METADATA = 16 << 10 };
    int64_t bytes = ROOM_FOR_METADATA + table->rows;
    for (int i = 0; i < table->column_count; i++)
        bytes += ROOM_FOR_METADATA + (table->rows + 1) * (int64_t)hmp_stored_size(&table->columns[i]);
    return bytes;
}

size_t hmp_chunk_rows(const hmp_column *column, int64_t rows) {
    enum { SMALLEST_CHUNK = 1 << 12, CHUNK_BYTES = 1 << 18 }; // a few fit in the cache that a reader has by default
    const int64_t size = (int64_t)hmp_stored_size(column);
    return rows * size < SMALLEST_CHUNK ? 0 : (size_t)HMP_MIN(rows, HMP_MAX(CHUNK_BYTES / size, 1));
}

hid_t hmp_stored_type(const hmp_column *column) {
    switch (column->type) {
    case HMP_COLUMN_REAL: return H5T_NATIVE_DOUBLE;
    case HMP_COLUMN_CODE: return column->labels ? H5T_NATIVE_INT8 : H5T_NATIVE_INT32;
    case HMP_COLUMN_TEXT: return H5T_C_S1;
    default: return H5T_NATIVE_INT64;
    }
}

// Unless the table is compressed, it is contiguous, with its place fixed at once and nothing written there.
// `shape[1]` is 0 for a plain vector.
static hid_t add_dataset(builder *build, hid_t group, const char *name, hid_t type, const hsize_t shape[2],
                         size_t chunk_rows) {
    hid_t list = creation_list(build, H5P_DATASET_CREATE);
    if (!build->is_compressed) check(build, H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
    if (chunk_rows) {
        check(build, H5Pset_chunk(list, shape[1] ? 2 : 1, (hsize_t[]){chunk_rows, shape[1]}));
        check(build, H5Pset_shuffle(list));
        check(build, H5Pset_deflate(list, 1));
    }
    check(build, H5Pset_fill_time(list, H5D_FILL_TIME_NEVER));
    hid_t space = keep(build, H5Screate_simple(shape[1] ? 2 : 1, shape, NULL));
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, list, H5P_DEFAULT);
    check(build, dataset);
    return dataset;
}

// netCDF knows a dimension that has no values by this exact sentence.
static hid_t add_dimension(builder *build, hid_t group, const char *name, hsize_t length) {
    hid_t scale = keep(build, add_dataset(build, group, name, H5T_NATIVE_INT8, (hsize_t[]){length, 0}, 0));
    const char *mark =
        hmp_format(&build->text, "This is a netCDF dimension but not a netCDF variable.%10" PRIu64, (uint64_t)length);
    check(build, H5DSset_scale(scale, mark));
    return scale;
}

// There is no _FillValue: xarray reads HMP_NO_TIME as NaT without it, and with it older versions round every time.
static void describe_time(builder *build, hid_t dataset, hmp_time_style style) {
    set_text(build, dataset, "units", "nanoseconds since 1970-01-01 00:00:00");
    set_text(build, dataset, "calendar", "proleptic_gregorian");
    set_text(build, dataset, "time_style", style.calendar ? "calendar" : "number");
    set_attribute(build, dataset, "time_unit", H5T_NATIVE_INT64, 1, &(hmp_time){style.unit ? style.unit : HMP_SECOND});
}

static void describe_labels(builder *build, hid_t dataset, const char *labels) {
    int8_t values[INT8_MAX + 1] = {0};
    hsize_t count = 1;
    for (const char *space = strchr(labels, ' '); space && count <= INT8_MAX; space = strchr(space + 1, ' '), count++)
        values[count] = (int8_t)count;
    set_attribute(build, dataset, "flag_values", H5T_NATIVE_INT8, count, values);
    set_text(build, dataset, "flag_meanings", labels);
}

// The columns that CF calls coordinates.
typedef struct {
    const char *column, *axis, *standard_name;
} coordinate;

static const coordinate *as_coordinate(const hmp_column *column) {
    static const coordinate coordinates[] = {
        {"time", "T", "time"}, {"longitude", "X", "longitude"}, {"latitude", "Y", "latitude"}, {"x", "X"}, {"y", "Y"},
    };
    for (size_t i = 0; i < HMP_COUNT(coordinates); i++)
        if (strcmp(column->name, coordinates[i].column) == 0) return &coordinates[i];
    return NULL;
}

static bool is_agent(const hmp_column *column) { return strcmp(column->name, "agent") == 0; }

// Rows with an agent, a time and a position are trajectories, in what CF calls an indexed ragged array.
static void describe_trajectories(builder *build, hid_t group, const hmp_table *table, const hid_t *datasets) {
    const char *names = "";
    int coordinate_count = 0, agent = HMP_NONE;
    for (int i = 0; i < table->column_count; i++) {
        const hmp_column *column = &table->columns[i];
        if (is_agent(column) && column->names) agent = i;
        if (as_coordinate(column))
            names = hmp_format(&build->text, "%s%s%s", names, coordinate_count++ ? " " : "", column->name);
    }
    if (agent == HMP_NONE || coordinate_count != 3) return;
    set_text(build, group, "featureType", "trajectory");
    const char *agents = table->columns[agent].names;
    set_text(build, datasets[agent], "instance_dimension",
             hmp_format(&build->text, "/%.*s/row", (int)strcspn(agents, "/"), agents));
    for (int i = 0; i < table->column_count; i++) {
        const coordinate *role = as_coordinate(&table->columns[i]);
        if (role) {
            set_text(build, datasets[i], "axis", role->axis);
            set_text(build, datasets[i], "standard_name", role->standard_name);
        } else if (i != agent) {
            set_text(build, datasets[i], "coordinates", names);
        }
    }
}

static void describe_column(builder *build, hid_t dataset, const hmp_column *column) {
    set_text(build, dataset, "long_name", column->description);
    if (column->type == HMP_COLUMN_TIME) {
        describe_time(build, dataset, column->time_style);
    } else if (column->type == HMP_COLUMN_CODE && column->labels) {
        describe_labels(build, dataset, column->labels);
    } else if (column->type == HMP_COLUMN_CODE) {
        set_text(build, dataset, "names", column->names);
    } else if (column->type == HMP_COLUMN_TEXT) {
        set_text(build, dataset, "_Encoding", "utf-8");
        if (is_agent(column)) set_text(build, dataset, "cf_role", "trajectory_id");
    } else {
        set_text(build, dataset, "units", column->units);
    }
}

static hid_t add_column(builder *build, hid_t group, hid_t rows, const hmp_column *column, int64_t row_count) {
    hsize_t shape[] = {(hsize_t)row_count, column->type == HMP_COLUMN_TEXT ? hmp_stored_size(column) : 0};
    hid_t letters = H5I_INVALID_HID;
    if (shape[1]) letters = add_dimension(build, group, hmp_format(&build->text, "%s_length", column->name), shape[1]);
    hid_t dataset = add_dataset(build, group, column->name, hmp_stored_type(column), shape,
                                build->is_compressed ? hmp_chunk_rows(column, row_count) : 0);
    check(build, H5DSattach_scale(dataset, rows, 0));
    if (shape[1]) check(build, H5DSattach_scale(dataset, letters, 1));
    describe_column(build, dataset, column);
    return dataset;
}

bool hmp_layout_table(hid_t file, const hmp_table *table, bool is_compressed, hid_t *datasets) {
    builder build = {.is_compressed = is_compressed};
    hid_t list = creation_list(&build, H5P_GROUP_CREATE);
    hid_t group = keep(&build, H5Gcreate2(file, table->name, H5P_DEFAULT, list, H5P_DEFAULT));
    hid_t rows = add_dimension(&build, group, "row", (hsize_t)table->rows);
    for (int i = 0; i < table->column_count; i++)
        datasets[i] = add_column(&build, group, rows, &table->columns[i], table->rows);
    describe_trajectories(&build, group, table, datasets);
    return finish(&build);
}

typedef struct {
    hid_t in_file, in_memory;
} row_spaces;

static row_spaces select_rows(builder *build, hid_t dataset, hmp_row_span rows) {
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)rows.first}, shape[H5S_MAX_RANK] = {0};
    hid_t in_file = keep(build, H5Dget_space(dataset));
    int dimensions = H5Sget_simple_extent_dims(in_file, shape, NULL);
    build->failed |= dimensions < 1 || rows.first < 0 || rows.count > shape[0] || start[0] > shape[0] - rows.count;
    if (build->failed) return (row_spaces){0};
    shape[0] = rows.count;
    check(build, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, shape, NULL));
    return (row_spaces){in_file, keep(build, H5Screate_simple(dimensions, shape, NULL))};
}

bool hmp_put_rows(hid_t dataset, hmp_row_span rows, const void *values) {
    builder build = {0};
    row_spaces spaces = select_rows(&build, dataset, rows);
    hid_t type = keep(&build, H5Dget_type(dataset));
    if (!build.failed) check(&build, H5Dwrite(dataset, type, spaces.in_memory, spaces.in_file, H5P_DEFAULT, values));
    return finish(&build);
}

bool hmp_get_rows(hid_t dataset, hmp_row_span rows, hid_t type, void *values) {
    if (!rows.count) return true;
    builder build = {0};
    row_spaces spaces = select_rows(&build, dataset, rows);
    if (!build.failed) check(&build, H5Dread(dataset, type, spaces.in_memory, spaces.in_file, H5P_DEFAULT, values));
    return finish(&build);
}
