// Walks folders with fts, and expands patterns with glob.

#include "io/files/file_list.h"

#include "io/files/stream.h"

#include <fts.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_LIST = 1 << 30 };

static void add(hmp_names *paths, const char *path) { hmp_names_add(paths, path, strlen(path)); }

// Only its folder is resolved. A link to a file keeps its own name, which may be the name of its agent.
static void add_file(hmp_file_list *list, const char *path) {
    hmp_arena arena = {0};
    const char *name = basename(path);
    char folder[PATH_MAX];
    if (realpath(hmp_format(&arena, "%.*s.", (int)(name - path), path), folder))
        path = hmp_format(&arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
    add(&list->files, path);
    hmp_arena_free(&arena);
}

static bool is_passed_over(const char *name) {
    static const char *const endings[] = {".part",       ".partial", ".filepart", ".tmp",  ".temp", ".download",
                                          ".crdownload", ".swp",     ".lock",     ".evid", ".md",   NULL};
    return name[0] == '.' || name[strlen(name) - 1] == '~' || hmp_has_ending(name, endings);
}

static int by_name(const FTSENT **one, const FTSENT **other) { return strcmp((*one)->fts_name, (*other)->fts_name); }

static void add_folder(hmp_file_list *list, const char *path) {
    char folder[PATH_MAX];
    FTS *walk = realpath(path, folder) ? fts_open((char *[]){folder, NULL}, FTS_LOGICAL, by_name) : NULL;
    if (!walk) {
        add_file(list, path);
        return;
    }
    for (FTSENT *found = NULL; (found = fts_read(walk));) {
        bool is_results = found->fts_info == FTS_D && found->fts_statp->st_dev == list->passed_over.device &&
                          found->fts_statp->st_ino == list->passed_over.inode;
        if (is_results || (found->fts_level > 0 && is_passed_over(found->fts_name)))
            (void)fts_set(walk, found, FTS_SKIP);
        else if (found->fts_info == FTS_D)
            add(&list->folders, found->fts_path);
        else if (found->fts_info == FTS_F || found->fts_info == FTS_DNR || found->fts_info == FTS_SLNONE)
            add(&list->files, found->fts_path); // what can't be read is a job too, so that it gets a reason
    }
    (void)fts_close(walk);
}

static bool add_existing(hmp_file_list *list, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return false;
    (S_ISDIR(status.st_mode) ? add_folder : add_file)(list, path);
    return true;
}

bool hmp_list_files(hmp_file_list *list, const char *pattern) {
    if (add_existing(list, pattern)) return true;
    glob_t matches = {0};
    bool found = glob(pattern, GLOB_BRACE, NULL, &matches) == 0;
    for (size_t i = 0; found && i < matches.gl_pathc; i++)
        if (!add_existing(list, matches.gl_pathv[i])) add_file(list, matches.gl_pathv[i]);
    globfree(&matches);
    return found;
}

bool hmp_list_files_named_in(hmp_file_list *list, const char *path, hmp_error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    hmp_arena arena = {0};
    char *rest = NULL;
    size_t length = 0;
    if (hmp_read_whole(path, LARGEST_LIST, &arena, &rest, &length, error) && strlen(rest) != length)
        hmp_fail(error, HMP_BAD_INPUT, "%s holds NUL bytes; a list is UTF-8 text, with one path on each line", path);
    if (rest && strncmp(rest, byte_order_mark, strlen(byte_order_mark)) == 0) rest += strlen(byte_order_mark);
    for (const char *line = NULL; error->status == HMP_OK && (line = strsep(&rest, "\r\n"));)
        if (line[strspn(line, " \t")] && !hmp_list_files(list, line) && line[0] != '#') add_file(list, line);
    hmp_arena_free(&arena);
    return error->status == HMP_OK;
}

void hmp_file_list_free(hmp_file_list *list) {
    hmp_names_free(&list->files);
    hmp_names_free(&list->folders);
}
