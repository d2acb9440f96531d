// What every use of HDF5 begins with.
#pragma once

#include <hdf5.h>
#include <stdbool.h>

// Call before any use of HDF5. It then prints nothing, and does nothing at exit.
bool hmp_hdf5_start(void);
// For reading, with no lock, since many cluster file systems have none. Negative if the file cannot be opened.
hid_t hmp_hdf5_open(const char *path);
