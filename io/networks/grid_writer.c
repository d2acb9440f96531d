// Writes a grid as a graph file, a block of rows at a time.

#include "io/networks/graph_file.h"

#include "io/files/draft.h"
#include "io/files/hdf5_file.h"
#include "io/results/result_layout.h"

#include <errno.h>
#include <string.h>

enum { BLOCK = 1 << 16, MOST_AXES = 3 };

typedef struct {
    const hmp_grid *grid;
    hmp_monitor *monitor;
    hid_t file;
    hmp_id factors_written;
    hmp_arena arena;
} writer;

// Every axis but the first has the length `width`.
static hid_t new_dataset(const writer *self, const char *name, hid_t type, int axes, hmp_id rows, int width) {
    hid_t space = H5Screate_simple(axes, (hsize_t[MOST_AXES]){(hsize_t)rows, (hsize_t)width, (hsize_t)width}, NULL);
    hid_t links = H5Pcreate(H5P_LINK_CREATE), dataset = H5I_INVALID_HID;
    if (H5Pset_create_intermediate_group(links, true) >= 0)
        dataset = H5Dcreate2(self->file, name, type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    (void)H5Pclose(links);
    (void)H5Sclose(space);
    return dataset;
}

static hmp_row_span block_at(hmp_id first, hmp_id count) {
    return (hmp_row_span){first, (size_t)HMP_MIN(BLOCK, count - first)};
}

static bool write_states(writer *self) {
    hmp_id count = hmp_grid_factor_count(self->grid, 1);
    hid_t dataset = new_dataset(self, "states", H5T_NATIVE_INT8, 1, count, 0);
    const int8_t *states = memset(HMP_NEW(&self->arena, int8_t, BLOCK), 2, BLOCK);
    bool good = true;
    for (hmp_id first = 0; good && first < count; first += BLOCK)
        good = hmp_put_rows(dataset, block_at(first, count), states);
    return H5Dclose(dataset) >= 0 && good;
}

static bool write_factors(writer *self, const char *group, int arity) {
    hmp_id count = hmp_grid_factor_count(self->grid, arity);
    double total = (double)(hmp_grid_factor_count(self->grid, 1) + hmp_grid_factor_count(self->grid, 2));
    hid_t scopes =
        new_dataset(self, hmp_format(&self->arena, "factors/%s/variables", group), H5T_NATIVE_INT64, 2, count, arity);
    hid_t tables =
        new_dataset(self, hmp_format(&self->arena, "factors/%s/tables", group), H5T_NATIVE_DOUBLE, 1 + arity, count, 2);
    hmp_id *variables = HMP_NEW(&self->arena, hmp_id, BLOCK * arity);
    double *weights = HMP_NEW(&self->arena, double, BLOCK << arity);
    bool good = true;
    for (hmp_id first = 0; good && first < count; first += BLOCK) {
        hmp_row_span rows = block_at(first, count);
        for (hmp_id i = 0; i < (hmp_id)rows.count; i++)
            hmp_grid_factor(self->grid, arity, first + i, variables + i * arity, weights + (i << arity));
        good = hmp_put_rows(scopes, rows, variables) && hmp_put_rows(tables, rows, weights);
        self->factors_written += (hmp_id)rows.count;
        hmp_progress(self->monitor, "simulating", (double)self->factors_written / total);
    }
    good &= H5Dclose(scopes) >= 0;
    return H5Dclose(tables) >= 0 && good;
}

static bool write_version(const writer *self) {
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(self->file, HMP_GRAPH_ATTRIBUTE, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT);
    bool good = H5Awrite(attribute, H5T_NATIVE_INT, &(int){HMP_GRAPH_VERSION}) >= 0;
    good &= H5Aclose(attribute) >= 0;
    return H5Sclose(space) >= 0 && good;
}

static bool write_file(writer *self, const hmp_draft *draft) {
    hid_t access = hmp_hdf5_start() ? H5Pcreate(H5P_FILE_ACCESS) : H5I_INVALID_HID;
    // From version 1.8 on, the format has checksums of its own structure.
    if (H5Pset_file_locking(access, false, true) >= 0 &&
        H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) >= 0)
        self->file =
            H5Fcreate(hmp_format(&self->arena, "/proc/self/fd/%d", draft->file), H5F_ACC_TRUNC, H5P_DEFAULT, access);
    bool good = H5Pclose(access) >= 0 && write_version(self) && write_states(self) &&
                write_factors(self, "fields", 1) && write_factors(self, "pairs", 2);
    return H5Fclose(self->file) >= 0 && good;
}

bool hmp_write_grid(const char *path, const hmp_grid *grid, hmp_monitor *monitor, hmp_error *error) {
    writer self = {grid, monitor, H5I_INVALID_HID};
    hmp_draft draft = {0};
    bool done = hmp_draft_create(&draft, path, error);
    errno = 0;
    done = done && (write_file(&self, &draft) || hmp_draft_fail(&draft, errno ? errno : EIO, error)) &&
           hmp_draft_publish(&draft, error);
    hmp_draft_end(&draft);
    hmp_arena_free(&self.arena);
    return done;
}
