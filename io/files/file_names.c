// Endings, stems and identities of files.

#include "io/files/file_names.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char *const hmp_packed_endings[] = {".gz",  ".zst", ".bz2", ".xz",  ".lz4", ".Z",
                                          ".zip", ".7z",  ".tar", ".tgz", NULL};
const char *const hmp_yaml_endings[] = {".yaml", ".yml", NULL};

bool hmp_has_ending(const char *path, const char *const *endings) {
    const char *ending = strrchr(path, '.');
    for (; ending && *endings; endings++)
        if (strcasecmp(ending, *endings) == 0) return true;
    return false;
}

bool hmp_has_ending_unpacked(const char *path, const char *const *endings) {
    hmp_arena arena = {0};
    char *name = hmp_format(&arena, "%s", path);
    while (hmp_has_ending(name, hmp_packed_endings)) *strrchr(name, '.') = '\0';
    bool has_it = hmp_has_ending(name, endings);
    hmp_arena_free(&arena);
    return has_it;
}

const char *hmp_file_stem(const char *path, hmp_arena *arena) {
    const char *slash = strrchr(path, '/');
    char *stem = hmp_format(arena, "%s", slash ? slash + 1 : path);
    for (bool packed = true; packed;) {
        packed = hmp_has_ending(stem, hmp_packed_endings);
        char *dot = strrchr(stem, '.');
        if (!dot || dot == stem || !dot[1 + strspn(dot + 1, "0123456789")]) break; // 2020.01.05 has no ending
        *dot = '\0';
    }
    return stem;
}

bool hmp_identify_file(const char *path, hmp_file_identity *identity) {
    struct stat status;
    if (stat(path, &status) != 0) return false;
    *identity = (hmp_file_identity){status.st_dev, status.st_ino};
    return true;
}

bool hmp_file_exists(const char *path) { return stat(path, &(struct stat){0}) == 0; }

bool hmp_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool hmp_same_file(const char *path, const char *other_path) {
    hmp_file_identity one, other;
    return hmp_identify_file(path, &one) && hmp_identify_file(other_path, &other) && one.device == other.device &&
           one.inode == other.inode;
}
