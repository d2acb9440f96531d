// Gathers a batch's files from folders, patterns and lists.
#pragma once

#include "base/error.h"
#include "base/names.h"
#include "io/files/file_names.h"

// The paths are absolute, and each is there once. Start with `files` and `folders` zeroed.
typedef struct {
    hmp_file_identity passed_over; // a folder that is not entered
    // If set, it chooses which of a folder's files are listed.
    bool (*wants)(void *chooser, const char *path);
    void *chooser;
    hmp_names files;
    hmp_names folders; // where new files would appear
} hmp_file_list;

// Adds a file, the files that a pattern matches, or those in a folder and below it, in no order.
// A folder's hidden files are left out, and so are those that are named as unfinished. False if nothing is there.
bool hmp_list_files(hmp_file_list *list, const char *pattern);
// Does that for each line of a file. A line that names nothing is listed as it is, so that its job can say so.
bool hmp_list_files_named_in(hmp_file_list *list, const char *path, hmp_error *error);

void hmp_file_list_free(hmp_file_list *list);
