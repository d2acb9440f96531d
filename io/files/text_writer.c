// Writes lines of text to a draft, through a buffer.

#include "io/files/text_writer.h"

#include <string.h>
#include <sys/stat.h>

bool hmp_text_create(hmp_text_writer *writer, const char *path, hmp_error *error) {
    writer->used = 0;
    return hmp_draft_create(&writer->draft, path, error);
}

static bool flush(hmp_text_writer *writer, hmp_error *error) {
    const size_t count = writer->used;
    writer->used = 0;
    return hmp_draft_write(&writer->draft, writer->buffer, count, error);
}

bool hmp_text_end_line(hmp_text_writer *writer, char *end, hmp_error *error) {
    *end++ = '\n';
    writer->used = (size_t)(end - writer->buffer);
    return writer->used + HMP_LONGEST_WRITTEN_LINE < sizeof writer->buffer || flush(writer, error);
}

bool hmp_text_close(hmp_text_writer *writer, hmp_error *error) {
    return flush(writer, error) && hmp_draft_close(&writer->draft, error);
}

bool hmp_text_same_target(const hmp_text_writer *one, const hmp_text_writer *other) {
    struct stat folder, other_folder;
    return strcmp(one->draft.target, other->draft.target) == 0 && fstat(one->draft.folder, &folder) == 0 &&
           fstat(other->draft.folder, &other_folder) == 0 && folder.st_dev == other_folder.st_dev &&
           folder.st_ino == other_folder.st_ino;
}
