// HDF5 trusts a file's own account of its types and sizes, which in most files has no checksum. These are checked
// first.

#include "io/files/hdf5_input.h"

#include "io/files/hdf5_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool hmp_is_hdf5(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && hmp_hdf5_start() && H5Fis_hdf5(path) > 0;
}

typedef struct {
    const char *name;
    int64_t turn;
} member;

typedef struct {
    bool as_made;
    hmp_arena *arena;
    HMP_LIST(member) members;
} listing;

static herr_t add_member(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group;
    listing *list = context;
    HMP_PUSH(list->members,
             (member){hmp_format(list->arena, "%s", name), list->as_made && link->corder_valid ? link->corder : 0});
    return list->members.count > INT16_MAX ? -1 : 0;
}

static int compare_members(const void *left, const void *right) {
    const member *a = left, *b = right;
    return a->turn != b->turn ? HMP_COMPARE(a->turn, b->turn) : strcmp(a->name, b->name);
}

// Asked for any order but the stored one, HDF5 1.10 frees memory that it never set, if the group is damaged.
const char **hmp_list_members(hid_t group, bool as_made, hmp_arena *arena, size_t *count) {
    listing list = {as_made, arena};
    const bool is_read = H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_member, &list) >= 0;
    *count = is_read ? list.members.count : 0;
    if (*count) qsort(list.members.items, *count, sizeof(member), compare_members);
    const char **names = HMP_NEW(arena, const char *, *count);
    for (size_t i = 0; i < *count; i++) names[i] = list.members.items[i].name;
    free(list.members.items);
    return is_read ? names : NULL;
}

bool hmp_is_sound_number(hid_t type) {
    const H5T_class_t kind = H5Tget_class(type);
    if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) return false;
    const size_t size = H5Tget_size(type), precision = H5Tget_precision(type);
    size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
    if (kind == H5T_FLOAT && H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits) < 0)
        return false;
    return size <= sizeof(long double) && precision <= 8 * size && H5Tget_offset(type) == 0 && sign < precision &&
           exponent + exponent_bits <= precision && mantissa + mantissa_bits <= precision;
}

static bool is_all_written(hid_t dataset, hid_t creation, hid_t space, size_t size) {
    hsize_t shape[H5S_MAX_RANK], chunk[H5S_MAX_RANK], found = 0;
    const int axes = H5Sget_simple_extent_dims(space, shape, NULL);
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL) return true;
    if (layout == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != axes) return false;
    double wanted = 1;
    for (int axis = 0; axis < axes; axis++)
        wanted *= layout == H5D_CHUNKED ? ceil((double)shape[axis] / (double)chunk[axis]) : (double)shape[axis];
    if (layout != H5D_CHUNKED) return (double)H5Dget_storage_size(dataset) >= wanted * (double)size;
    return wanted == 0 || (H5Dget_num_chunks(dataset, space, &found) >= 0 && (double)found >= wanted);
}

// HDF5 never makes a chunk that is longer than its dataset may be, and would read past the end of one.
static bool has_sound_chunks(hid_t creation, hid_t space) {
    if (H5Pget_layout(creation) != H5D_CHUNKED) return true;
    hsize_t longest[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    const int axes = H5Sget_simple_extent_dims(space, NULL, longest);
    bool is_sound = H5Pget_chunk(creation, H5S_MAX_RANK, chunk) == axes;
    for (int axis = 0; is_sound && axis < axes; axis++)
        is_sound = chunk[axis] > 0 && (chunk[axis] <= longest[axis] || longest[axis] == 0);
    return is_sound;
}

const char *hmp_storage_fault(hid_t dataset, bool may_be_unwritten) {
    const hid_t type = H5Dget_type(dataset), creation = H5Dget_create_plist(dataset), space = H5Dget_space(dataset);
    const char *fault = NULL;
    if (!has_sound_chunks(creation, space))
        fault = "it is damaged";
    else if ((!may_be_unwritten || H5Pget_layout(creation) == H5D_COMPACT) &&
             !is_all_written(dataset, creation, space, H5Tget_size(type)))
        fault = "some or all of it was never written";
    (void)H5Sclose(space), (void)H5Pclose(creation), (void)H5Tclose(type);
    return fault;
}

const char *hmp_dataset_fault(hid_t dataset, bool may_be_unwritten) {
    const hid_t type = H5Dget_type(dataset);
    const bool has_numbers = hmp_is_sound_number(type);
    (void)H5Tclose(type);
    return has_numbers ? hmp_storage_fault(dataset, may_be_unwritten) : "it cannot be read as numbers";
}

bool hmp_read_number_attribute(hid_t object, const char *name, double *value) {
    if (H5Aexists(object, name) <= 0) return false;
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    const hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    const bool is_read = hmp_is_sound_number(type) && H5Sget_simple_extent_npoints(space) == 1 &&
                         H5Aread(attribute, H5T_NATIVE_DOUBLE, value) >= 0;
    (void)H5Sclose(space), (void)H5Tclose(type), (void)H5Aclose(attribute);
    return is_read;
}
