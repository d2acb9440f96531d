// What can be told of a file from its name.
#pragma once

#include "base/memory.h"

// .gz, .zip and the like, ended by NULL.
extern const char *const hmp_packed_endings[];
extern const char *const hmp_yaml_endings[];

// Whether the name ends in one of `endings`, in any case. They are ended by NULL.
bool hmp_has_ending(const char *path, const char *const *endings);
// Likewise, but before any packed endings: "poses.g2o.gz" has ".g2o".
bool hmp_has_ending_unpacked(const char *path, const char *const *endings);
// The name with no folder and no ending: "ships" for "2020/ships.csv.gz".
const char *hmp_file_stem(const char *path, hmp_arena *arena);

// What tells one file from another, whatever links lead to it.
typedef struct {
    uint64_t device, inode;
} hmp_file_identity;

// False if there is no such file.
bool hmp_identify_file(const char *path, hmp_file_identity *identity);
bool hmp_file_exists(const char *path);
bool hmp_is_folder(const char *path);
// Whether both exist, and are one file.
bool hmp_same_file(const char *path, const char *other_path);
