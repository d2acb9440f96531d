// Checks of an HDF5 file that someone else wrote.
#pragma once

#include <hdf5.h>
#include <stdbool.h>

// Whether this is a regular file in HDF5, whatever it holds.
bool hmp_is_hdf5(const char *path);

// Why the dataset's numbers must not be read, or NULL. What was never written reads as zeros, which could pass for
// data.
const char *hmp_dataset_fault(hid_t dataset, bool may_be_unwritten);
// Its two halves: whether a type is a number whose bits lie within its bytes, and all but that.
bool hmp_is_sound_number(hid_t type);
const char *hmp_storage_fault(hid_t dataset, bool may_be_unwritten);
// False unless the attribute is there, and is one number.
bool hmp_read_number_attribute(hid_t object, const char *name, double *value);
