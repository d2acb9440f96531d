// Walks folders without holding their entries, and expands patterns with glob.

#include "io/files/file_list.h"

#include "io/text/tokens.h"

#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// Only its folder is resolved. A link to a file keeps its own name, which may be the name of its agent.
static void add_file(hmp_file_list *list, const char *path) {
    hmp_arena arena = {0};
    const char *name = basename(path);
    char folder[PATH_MAX];
    if (realpath(hmp_format(&arena, "%.*s.", (int)(name - path), path), folder))
        path = hmp_format(&arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
    hmp_names_add_string(&list->files, path);
    hmp_arena_free(&arena);
}

static bool is_passed_over(const char *name) {
    static const char *const endings[] = {".part",       ".partial", ".filepart", ".tmp",  ".temp", ".download",
                                          ".crdownload", ".swp",     ".lock",     ".evid", ".md",   NULL};
    return name[0] == '.' || name[strlen(name) - 1] == '~' || hmp_has_ending(name, endings);
}

// Neither the results' folder, nor a link back to one above it.
static bool may_enter(const hmp_file_list *list, const char *folder, hmp_arena *arena) {
    hmp_file_identity own = {0};
    if (hmp_identify_file(folder, &own) && memcmp(&own, &list->passed_over, sizeof own) == 0) return false;
    for (const char *slash = folder; (slash = strchr(slash, '/')) && slash[1]; slash++)
        if (hmp_same_file(hmp_format(arena, "%.*s/", (int)(slash - folder), folder), folder)) return false;
    return true;
}

// What can't be read is a job too, so that it gets a reason.
static void add_entries(hmp_file_list *list, const char *folder, hmp_arena *arena) {
    DIR *entries = opendir(folder);
    if (!entries) {
        hmp_names_add_string(&list->files, folder);
        return;
    }
    const hmp_arena mark = *arena;
    for (const struct dirent *entry = NULL; (entry = readdir(entries)); hmp_arena_rewind(arena, mark)) {
        if (is_passed_over(entry->d_name)) continue;
        const char *path = hmp_format(arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, entry->d_name);
        struct stat status;
        bool is_file = entry->d_type == DT_REG || stat(path, &status) != 0 || S_ISREG(status.st_mode);
        if (is_file && (!list->wants || list->wants(list->chooser, path))) hmp_names_add_string(&list->files, path);
        if (!is_file && S_ISDIR(status.st_mode) && may_enter(list, path, arena))
            hmp_names_add_string(&list->folders, path);
    }
    (void)closedir(entries);
}

// The list of folders is also the queue of those that are still to be read.
static void add_folder(hmp_file_list *list, const char *path) {
    char folder[PATH_MAX];
    hmp_arena arena = {0};
    hmp_index next = list->folders.count;
    if (!realpath(path, folder))
        add_file(list, path);
    else if (may_enter(list, folder, &arena))
        hmp_names_add_string(&list->folders, folder);
    for (; next < list->folders.count; next++, hmp_arena_reset(&arena))
        add_entries(list, hmp_format(&arena, "%s", hmp_name(&list->folders, next)), &arena);
    hmp_arena_free(&arena);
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

// Spaces and quotes around a path are part of it only if there is such a file.
static void add_line(hmp_file_list *list, char *line) {
    if (hmp_list_files(list, line)) return;
    hmp_word bare = hmp_trimmed((hmp_word){line, (int)strlen(line)});
    bool is_quoted = bare.length > 2 && strchr("\"'", *bare.text) && bare.text[bare.length - 1] == *bare.text;
    char *path = line + (bare.text - line) + is_quoted;
    path[bare.length - 2 * is_quoted] = '\0';
    if (*path && !hmp_list_files(list, path) && *path != '#') add_file(list, path);
}

bool hmp_list_files_named_in(hmp_file_list *list, const char *path, hmp_error *error) {
    hmp_arena arena = {0};
    hmp_word text;
    bool is_read = hmp_read_text(path, &arena, &text, error);
    for (char *rest = is_read ? (char *)text.text : NULL; rest;) add_line(list, strsep(&rest, "\r\n"));
    hmp_arena_free(&arena);
    return is_read;
}

void hmp_file_list_free(hmp_file_list *list) {
    hmp_names_free(&list->files);
    hmp_names_free(&list->folders);
}
