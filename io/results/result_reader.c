// Finds the tables of a result file, and reads their columns.

#include "io/results/result_reader.h"

#include "io/files/hdf5_file.h"
#include "io/files/hdf5_input.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_ATTRIBUTE = 1 << 20, SEARCH_BLOCK = 1 << 14 };

typedef struct {
    const hmp_column *column;
    hid_t dataset;
    int64_t rows;

    // For a code column: the text column that it numbers, how many codes there are, and the words now in memory.
    const hmp_column *names;
    int64_t code_count;
    hmp_row_span loaded;
    const char **words;
    hmp_arena word_arena;
} open_column;

typedef struct {
    hmp_result result;
    hid_t file;
    int64_t file_size;
    const char *const *wanted; // the names of the tables to open, or NULL for all
    HMP_LIST(open_column) columns;
    hmp_arena arena;
} reader;

bool hmp_fail_as_damaged(const hmp_result *result, const char *what, hmp_error *error) {
    return hmp_fail(error, HMP_BAD_INPUT, "%s: the result is damaged: cannot read %s", result->path, what);
}

// NULL if there is no such text. It is read as it is stored, so that HDF5 converts nothing.
static char *get_text(reader *self, hid_t object, const char *name) {
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    if (attribute < 0) return NULL;
    const hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    const size_t size = H5Tget_size(type);
    const bool is_text = H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
                         size <= LONGEST_ATTRIBUTE && H5Sget_simple_extent_npoints(space) == 1;
    char *text = is_text ? HMP_ZEROED(&self->arena, char, size + 1) : NULL;
    if (text && H5Aread(attribute, type, text) < 0) text = NULL;
    (void)H5Sclose(space), (void)H5Tclose(type), (void)H5Aclose(attribute);
    return text;
}

// 0 unless it is a whole number from 1 to 10⁹.
static int64_t get_count(hid_t object, const char *name) {
    double value = 0;
    return hmp_read_number_attribute(object, name, &value) && value >= 1 && value <= 1e9 && value == floor(value)
               ? (int64_t)value
               : 0;
}

// Any other link could lead out of the file.
static bool is_hard_link(hid_t group, const char *name) {
    H5L_info_t link;
    return H5Lget_info(group, name, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
}

// Whether its values are in this file, and no more than that could hold. So no size that it claims is out of
// proportion to the file.
static bool is_held_here(const reader *self, hid_t dataset, double bytes) {
    const double best_compression = 1100; // a little beyond deflate's
    const hid_t creation = H5Dget_create_plist(dataset);
    const H5D_layout_t layout = H5Pget_layout(creation);
    const bool is_inside = layout != H5D_VIRTUAL && layout != H5D_LAYOUT_ERROR && H5Pget_external_count(creation) == 0;
    (void)H5Pclose(creation);
    return is_inside && bytes <= (double)self->file_size * (layout == H5D_CHUNKED ? best_compression : 1) &&
           !hmp_storage_fault(dataset, false);
}

static bool describe_integers(reader *self, hid_t dataset, hmp_column *column) {
    const char *style = get_text(self, dataset, "time_style");
    column->labels = get_text(self, dataset, "flag_meanings");
    column->names = get_text(self, dataset, "names");
    column->type = style ? HMP_COLUMN_TIME : column->labels || column->names ? HMP_COLUMN_CODE : HMP_COLUMN_INTEGER;
    if (!style) return true;
    hmp_time *unit = &column->time_style.unit;
    column->units = NULL;
    column->time_style.calendar = strcmp(style, "calendar") == 0;
    *unit = get_count(dataset, "time_unit");
    return *unit > 0 && HMP_SECOND % *unit == 0;
}

static bool describe_column(reader *self, hid_t dataset, hmp_column *column, int64_t *rows) {
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    hsize_t shape[H5S_MAX_RANK] = {0};
    int dimensions = H5Sget_simple_extent_dims(space, shape, NULL);
    H5T_class_t kind = H5Tget_class(type);
    bool letters = kind == H5T_STRING && H5Tget_size(type) == 1;
    const bool is_readable = letters || hmp_is_sound_number(type);
    const double bytes = (double)shape[0] * (letters ? (double)shape[1] : (double)H5Tget_size(type));
    bool closed = H5Tclose(type) >= 0;
    if (H5Sclose(space) < 0 || !closed || !is_readable || dimensions != (letters ? 2 : 1) ||
        !is_held_here(self, dataset, bytes))
        return false;

    *rows = (int64_t)shape[0];
    column->units = get_text(self, dataset, "units");
    column->description = get_text(self, dataset, "long_name");
    column->type = letters ? HMP_COLUMN_TEXT : HMP_COLUMN_REAL;
    column->width = shape[1];
    if (letters) return shape[1] > 0 && shape[1] <= (hsize_t)self->file_size;
    return kind == H5T_FLOAT || (kind == H5T_INTEGER && describe_integers(self, dataset, column));
}

static bool add_column(reader *self, hid_t group, const char *name, hmp_table *table, hmp_column *column) {
    hid_t dataset = is_hard_link(group, name) ? H5Dopen2(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
    if (dataset < 0) return false;
    if (get_text(self, dataset, "CLASS")) return H5Dclose(dataset) >= 0; // a dimension
    *column = (hmp_column){.name = name};
    int64_t rows = 0;
    bool described = describe_column(self, dataset, column, &rows);
    HMP_PUSH(self->columns, (open_column){.column = column, .dataset = dataset, .rows = rows});
    if (table->column_count++ == 0) table->rows = rows;
    return described && rows == table->rows;
}

static bool open_table(reader *self, hid_t group, hmp_table *table) {
    size_t count = 0;
    const char **names = hmp_list_members(group, true, &self->arena, &count);
    hmp_column *columns = HMP_NEW(&self->arena, hmp_column, count);
    table->columns = columns;
    for (size_t i = 0; i < count; i++)
        if (!add_column(self, group, names[i], table, &columns[table->column_count])) return false;
    return table->column_count > 0;
}

static bool open_tables(reader *self, hmp_error *error) {
    size_t count = 0;
    const char *const *names = self->wanted ? self->wanted : hmp_list_members(self->file, true, &self->arena, &count);
    while (self->wanted && names[count]) count++;
    self->result.table_count = (int)count;
    if (!names) return hmp_fail_as_damaged(&self->result, "its list of tables", error);
    hmp_table *tables = HMP_ZEROED(&self->arena, hmp_table, self->result.table_count);
    self->result.tables = tables;
    for (int i = 0; i < self->result.table_count; i++) {
        tables[i].name = names[i];
        hid_t group =
            is_hard_link(self->file, names[i]) ? H5Gopen2(self->file, names[i], H5P_DEFAULT) : H5I_INVALID_HID;
        bool opened = group >= 0 && open_table(self, group, &tables[i]);
        if (H5Gclose(group) < 0 || !opened) return hmp_fail_as_damaged(&self->result, names[i], error);
    }
    return true;
}

static void split_labels(reader *self, open_column *codes) {
    char *rest = hmp_format(&self->arena, "%s", codes->column->labels);
    codes->words = HMP_NEW(&self->arena, const char *, strlen(rest) + 1);
    while (rest) codes->words[codes->loaded.count++] = strsep(&rest, " ");
    codes->code_count = (int64_t)codes->loaded.count;
}

static bool link_names(reader *self, open_column *codes, hmp_error *error) {
    char *column_name = hmp_format(&self->arena, "%s", codes->column->names);
    const hmp_table *table = hmp_find_table(&self->result, strsep(&column_name, "/"));
    codes->names = table && column_name ? hmp_find_column(table, column_name) : NULL;
    if (!codes->names || codes->names->type != HMP_COLUMN_TEXT || table->rows > INT32_MAX)
        return hmp_fail_as_damaged(&self->result, codes->column->names, error);
    codes->code_count = table->rows;
    return true;
}

static bool link_codes(reader *self, hmp_error *error) {
    for (size_t i = 0; i < self->columns.count; i++) {
        open_column *codes = &self->columns.items[i];
        if (codes->column->type != HMP_COLUMN_CODE) continue;
        if (codes->column->labels)
            split_labels(self, codes);
        else if (!link_names(self, codes, error))
            return false;
    }
    return true;
}

static bool open_file(reader *self, hmp_error *error) {
    const char *path = self->result.path;
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: %s", path, strerror(errno));
    if (!hmp_hdf5_start()) return hmp_fail(error, HMP_FAILED, "HDF5 could not start");
    if (!hmp_is_hdf5(path))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: not a result of hmp: it is not an HDF5 file", path);
    self->file_size = status.st_size;

    self->file = hmp_hdf5_open(path);
    if (self->file >= 0) return true;
    return hmp_fail(error, HMP_BAD_INPUT, "%s: the HDF5 file is cut short or damaged", path);
}

static bool check_format(reader *self, hmp_error *error) {
    const char *format = get_text(self, self->file, "format");
    if (!format || strcmp(format, HMP_RESULT_FORMAT) != 0)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: an HDF5 file, but not a result of hmp", self->result.path);
    const int version = (int)get_count(self->file, "format_version");
    if (version == 0) return hmp_fail_as_damaged(&self->result, "its format version", error);
    if (version > HMP_RESULT_VERSION)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: the result has format %d, and this hmp reads up to %d; use a newer hmp", self->result.path,
                        version, HMP_RESULT_VERSION);
    const char *source = get_text(self, self->file, "source");
    self->result.source = source ? source : "hmp";
    return true;
}

hmp_result *hmp_result_open(const char *path, hmp_error *error) { return hmp_result_open_tables(path, NULL, error); }

hmp_result *hmp_result_open_tables(const char *path, const char *const *names, hmp_error *error) {
    hmp_arena arena = {0};
    reader *self = HMP_NEW(&arena, reader, 1);
    path = hmp_format(&arena, "%s", path);
    *self = (reader){.result.path = path, .file = H5I_INVALID_HID, .wanted = names, .arena = arena};
    if (open_file(self, error) && check_format(self, error) && open_tables(self, error) && link_codes(self, error))
        return &self->result;
    hmp_result_close(&self->result);
    return NULL;
}

// Nothing was written, so a failure to close loses nothing.
void hmp_result_close(hmp_result *result) {
    reader *self = (reader *)result;
    for (size_t i = 0; i < self->columns.count; i++) {
        (void)H5Dclose(self->columns.items[i].dataset);
        hmp_arena_free(&self->columns.items[i].word_arena);
    }
    if (self->file >= 0) (void)H5Fclose(self->file);
    free(self->columns.items);
    hmp_arena arena = self->arena;
    hmp_arena_free(&arena);
}

const hmp_table *hmp_find_table(const hmp_result *result, const char *name) {
    for (int i = 0; i < result->table_count; i++)
        if (strcmp(result->tables[i].name, name) == 0) return &result->tables[i];
    return NULL;
}

const hmp_column *hmp_find_column(const hmp_table *table, const char *name) {
    for (int i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0) return &table->columns[i];
    return NULL;
}

const char *hmp_find_columns(const hmp_table *table, const hmp_column *wanted, int count, const hmp_column **found) {
    for (int c = 0; c < count; c++) {
        found[c] = hmp_find_column(table, wanted[c].name);
        if (!found[c] || found[c]->type != wanted[c].type) return wanted[c].name;
    }
    return NULL;
}

int64_t hmp_rows_in(const hmp_result *result, const char *table) {
    const hmp_table *found = hmp_find_table(result, table);
    return found ? found->rows : 0;
}

const hmp_column *hmp_column_in(const hmp_result *result, const char *table, const char *column) {
    const hmp_table *found = hmp_find_table(result, table);
    return found ? hmp_find_column(found, column) : NULL;
}

static open_column *opened(hmp_result *result, const hmp_column *column) {
    open_column *found = ((reader *)result)->columns.items;
    while (found->column != column) found++;
    return found;
}

// The rows are read side by side, and then spread out from the last, to give each a NUL.
static const char **read_texts(const open_column *from, hmp_row_span rows, hmp_arena *arena) {
    size_t width = from->column->width;
    char *letters = hmp_allocate(arena, rows.count, width + 1);
    hid_t type = H5Dget_type(from->dataset);
    bool read = hmp_get_rows(from->dataset, rows, type, letters);
    if (H5Tclose(type) < 0 || !read) return NULL;
    const char **texts = HMP_NEW(arena, const char *, rows.count);
    for (size_t i = rows.count; i-- > 0;) {
        char *text = memmove(letters + i * (width + 1), letters + i * width, width);
        text[width] = '\0';
        texts[i] = text;
    }
    return texts;
}

static void *read_numbers(const open_column *from, hmp_row_span rows, hmp_arena *arena) {
    hmp_column_type kind = from->column->type;
    hid_t type = kind == HMP_COLUMN_REAL   ? H5T_NATIVE_DOUBLE
                 : kind == HMP_COLUMN_CODE ? H5T_NATIVE_INT32
                                           : H5T_NATIVE_INT64;
    void *values = hmp_allocate(arena, rows.count, hmp_cell_size(kind));
    return hmp_get_rows(from->dataset, rows, type, values) ? values : NULL;
}

void *hmp_read_values(hmp_result *result, const hmp_column *column, hmp_row_span rows, hmp_arena *arena,
                      hmp_error *error) {
    const open_column *from = opened(result, column);
    void *values =
        column->type == HMP_COLUMN_TEXT ? (void *)read_texts(from, rows, arena) : read_numbers(from, rows, arena);
    if (!values) hmp_fail_as_damaged(result, column->name, error);
    return values;
}

bool hmp_read_columns(hmp_result *result, const hmp_column *const *columns, int count, hmp_row_span rows,
                      const void **values, hmp_arena *arena, hmp_error *error) {
    for (int c = 0; c < count; c++)
        if (!(values[c] = hmp_read_values(result, columns[c], rows, arena, error))) return false;
    return true;
}

bool hmp_read_stored(hmp_result *result, const hmp_column *column, hmp_row_span rows, void *values, hmp_error *error) {
    return hmp_get_rows(opened(result, column)->dataset, rows, hmp_stored_type(column), values) ||
           hmp_fail_as_damaged(result, column->name, error);
}

// Codes that lie close together need only their own stretch of the names. Scattered ones get them all, once.
static bool load_words(hmp_result *result, open_column *codes, hmp_row_span needed, size_t uses, hmp_error *error) {
    hmp_row_span held = codes->loaded;
    if (needed.first >= held.first && (size_t)(needed.first - held.first) + needed.count <= held.count) return true;
    if (needed.count > uses + SEARCH_BLOCK) needed = (hmp_row_span){0, (size_t)codes->code_count};
    hmp_arena_reset(&codes->word_arena);
    codes->words = (const char **)hmp_read_values(result, codes->names, needed, &codes->word_arena, error);
    codes->loaded = codes->words ? needed : (hmp_row_span){0};
    return codes->words != NULL;
}

const char **hmp_decode(hmp_result *result, const hmp_column *column, const hmp_index *codes, size_t count,
                        hmp_arena *arena, hmp_error *error) {
    open_column *from = opened(result, column);
    hmp_index lowest = INT32_MAX, highest = HMP_NONE;
    for (size_t i = 0; i < count; i++)
        if (codes[i] != HMP_NONE) lowest = HMP_MIN(lowest, codes[i]), highest = HMP_MAX(highest, codes[i]);
    if (lowest < 0 || highest >= from->code_count) {
        hmp_fail_as_damaged(result, column->name, error);
        return NULL;
    }
    if (highest >= 0 && !load_words(result, from, (hmp_row_span){lowest, (size_t)(highest - lowest) + 1}, count, error))
        return NULL;
    const char **words = HMP_NEW(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        words[i] = codes[i] == HMP_NONE ? "" : from->words[codes[i] - from->loaded.first];
    return words;
}

bool hmp_find_code(hmp_result *result, const hmp_column *column, const char *word, hmp_index *code, hmp_error *error) {
    open_column *from = opened(result, column);
    int64_t start = *code + 1;
    *code = HMP_NONE;
    for (int64_t first = start; first < from->code_count && *code == HMP_NONE; first += SEARCH_BLOCK) {
        hmp_row_span block = {first, (size_t)HMP_MIN(from->code_count - first, SEARCH_BLOCK)};
        if (!load_words(result, from, block, block.count, error)) return false;
        for (int64_t row = first; row < first + (int64_t)block.count && *code == HMP_NONE; row++)
            if (strcmp(from->words[row - from->loaded.first], word) == 0) *code = (hmp_index)row;
    }
    return true;
}
