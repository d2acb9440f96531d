// Starts HDF5, and opens a file to read.

#include "io/files/hdf5_file.h"

bool hmp_hdf5_start(void) {
    (void)H5dont_atexit(); // refuses when it has been called before
    return H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0;
}

hid_t hmp_hdf5_open(const char *path) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), file = H5I_INVALID_HID;
    if (H5Pset_file_locking(access, false, true) >= 0) file = H5Fopen(path, H5F_ACC_RDONLY, access);
    (void)H5Pclose(access);
    return file;
}
