// Checks of an HDF5 file that someone else wrote.
#pragma once

#include "base/memory.h"

#include <hdf5.h>

// Whether this is a regular file in HDF5, whatever it holds.
bool hmp_is_hdf5(const char *path);

// The names in a group, in the alphabet's order or, if it is wanted and was kept, in the order that they were made.
// NULL if they cannot be read, or number over INT16_MAX.
const char **hmp_list_members(hid_t group, bool as_made, hmp_arena *arena, size_t *count);

// Why the dataset's numbers must not be read, or NULL. What was never written reads as zeros, which could pass for
// data.
const char *hmp_dataset_fault(hid_t dataset, bool may_be_unwritten);
// Its two halves: whether a type is a number whose bits lie within its bytes, and all but that.
bool hmp_is_sound_number(hid_t type);
const char *hmp_storage_fault(hid_t dataset, bool may_be_unwritten);
// False unless the attribute is there, and is one number.
bool hmp_read_number_attribute(hid_t object, const char *name, double *value);
