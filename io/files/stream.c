// The bytes of a file, through zlib and libarchive unless it turns out to be plain.

#include "io/files/stream.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { READ_SIZE = 64 << 10 };

struct hmp_stream {
    const char *path;
    int descriptor;
    struct archive *archive; // NULL for a plain file
    gzFile gzip;             // NULL where libarchive reads the file itself
    bool ended;
    int64_t size, offset;
    char unzipped[READ_SIZE];
};

static bool cannot_read(const hmp_stream *stream, const char *cause, hmp_error *error) {
    return hmp_fail(error, HMP_BAD_INPUT, "cannot read %s: %s", stream->path, cause);
}

static bool cannot_unpack(const hmp_stream *stream, hmp_error *error) {
    const char *cause = archive_error_string(stream->archive);
    return hmp_fail(error, HMP_BAD_INPUT, "cannot unpack %s, which is damaged or cut short: %s", stream->path,
                    cause ? cause : "unexpected end");
}

// libarchive's own gzip filter ignores the checksum. zlib checks it, and hands on any other bytes as they are.
static la_ssize_t read_unzipped(struct archive *archive, void *context, const void **bytes) {
    hmp_stream *stream = context;
    *bytes = stream->unzipped;
    int count = gzread(stream->gzip, stream->unzipped, READ_SIZE), status = Z_OK;
    (void)gzerror(stream->gzip, &status);
    if (status == Z_OK) return count;
    archive_set_error(archive, EILSEQ, "%s", status == Z_BUF_ERROR ? "unexpected end" : zError(status));
    return ARCHIVE_FATAL;
}

// A tar ends before the checksum of the gzip around it.
static bool read_to_end(hmp_stream *stream, hmp_error *error) {
    la_ssize_t count = stream->gzip ? READ_SIZE : 0;
    for (const void *bytes = NULL; count > 0;) count = read_unzipped(stream->archive, stream, &bytes);
    stream->ended = count == 0;
    return stream->ended || cannot_unpack(stream, error);
}

// Excel's and OpenDocument's are zips.
static bool is_part_of_workbook(const char *name) {
    return strcmp(name, "[Content_Types].xml") == 0 || strcmp(name, "mimetype") == 0 ||
           strncmp(name, "_rels/", 6) == 0 || strncmp(name, "docProps/", 9) == 0 || strncmp(name, "xl/work", 7) == 0;
}

// Passes over folders and hidden files, such as those that macOS adds to a zip.
static bool next_member(hmp_stream *stream, hmp_error *error) {
    for (struct archive_entry *entry = NULL;;) {
        int status = archive_read_next_header(stream->archive, &entry);
        if (status == ARCHIVE_EOF) return read_to_end(stream, error);
        if (status < ARCHIVE_WARN) return cannot_unpack(stream, error);
        const char *name = archive_entry_pathname(entry);
        if (name && is_part_of_workbook(name))
            return cannot_read(stream, "it is a spreadsheet's workbook; save the sheet as CSV", error);
        bool hidden = name && basename(name)[0] == '.' && archive_format(stream->archive) != ARCHIVE_FORMAT_RAW;
        if (archive_entry_filetype(entry) == AE_IFREG && !hidden) return true;
    }
}

static bool open_archive(hmp_stream *stream, hmp_error *error) {
    // Not libarchive's whole list, some of which runs other programs or takes plain text for its own.
    static int (*const supports[])(struct archive *) = {
        archive_read_support_filter_bzip2, archive_read_support_filter_xz,       archive_read_support_filter_zstd,
        archive_read_support_filter_lz4,   archive_read_support_filter_compress, archive_read_support_format_zip,
        archive_read_support_format_tar,   archive_read_support_format_7zip,     archive_read_support_format_raw,
        archive_read_support_format_empty};
    stream->archive = archive_read_new();
    stream->gzip = gzdopen(dup(stream->descriptor), "r");
    if (!stream->archive || !stream->gzip) return hmp_fail(error, HMP_FAILED, "no memory to read %s", stream->path);
    for (size_t i = 0; i < HMP_COUNT(supports); i++) supports[i](stream->archive);
    // A zip or a 7z has to seek, which it cannot do through zlib.
    if (gzdirect(stream->gzip) && lseek(stream->descriptor, 0, SEEK_SET) == 0) {
        gzclose(stream->gzip);
        stream->gzip = NULL;
    }
    int status = stream->gzip ? archive_read_open(stream->archive, stream, NULL, read_unzipped, NULL)
                              : archive_read_open_fd(stream->archive, stream->descriptor, READ_SIZE);
    return status == ARCHIVE_OK ? next_member(stream, error) : cannot_unpack(stream, error);
}

static bool start(hmp_stream *stream, hmp_error *error) {
    struct stat status;
    if (stream->descriptor < 0 || fstat(stream->descriptor, &status) != 0)
        return cannot_read(stream, strerror(errno), error);
    if (S_ISDIR(status.st_mode)) return cannot_read(stream, "it is a folder", error);
    if (!open_archive(stream, error)) return false;
    if (S_ISREG(status.st_mode) && !stream->gzip && archive_format(stream->archive) == ARCHIVE_FORMAT_RAW &&
        archive_filter_code(stream->archive, 0) == ARCHIVE_FILTER_NONE) {
        archive_read_free(stream->archive);
        stream->archive = NULL;
        stream->size = status.st_size;
    }
    return true;
}

hmp_stream *hmp_stream_open(const char *path, hmp_error *error) {
    hmp_stream *stream = hmp_grow(NULL, &(size_t){0}, 1, sizeof *stream);
    *stream = (hmp_stream){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC), .size = HMP_NONE};
    if (start(stream, error)) return stream;
    hmp_stream_close(stream);
    return NULL;
}

// These two return the count of bytes, which is 0 at the end and negative on failure.
static ssize_t read_plain(hmp_stream *stream, char *bytes, size_t wanted, hmp_error *error) {
    ssize_t count = TEMP_FAILURE_RETRY(pread(stream->descriptor, bytes, wanted, stream->offset));
    if (count < 0) cannot_read(stream, strerror(errno), error);
    return count;
}

static ssize_t read_packed(hmp_stream *stream, char *bytes, size_t wanted, hmp_error *error) {
    if (stream->ended) return 0;
    ssize_t count = archive_read_data(stream->archive, bytes, wanted);
    if (count < 0) cannot_unpack(stream, error);
    if (count != 0) return count;
    if (next_member(stream, error) && !stream->ended)
        cannot_read(stream, "it holds several files; unpack it and name those to read", error);
    return stream->ended ? 0 : -1;
}

bool hmp_stream_read(hmp_stream *stream, char *bytes, size_t wanted, size_t *count, hmp_error *error) {
    for (*count = 0; *count < wanted;) {
        ssize_t more = (stream->archive ? read_packed : read_plain)(stream, bytes + *count, wanted - *count, error);
        if (more <= 0) return more == 0;
        *count += (size_t)more;
        stream->offset += more;
    }
    return true;
}

int64_t hmp_stream_size(const hmp_stream *stream) { return stream->size; }

void hmp_stream_seek(hmp_stream *stream, int64_t offset) { stream->offset = offset; }

void hmp_stream_close(hmp_stream *stream) {
    if (!stream) return;
    if (stream->archive) archive_read_free(stream->archive);
    if (stream->gzip) gzclose(stream->gzip);
    if (stream->descriptor >= 0) close(stream->descriptor);
    free(stream);
}

static bool refuse_size(const hmp_stream *stream, size_t limit, hmp_error *error) {
    return hmp_fail(error, HMP_BAD_INPUT, "%s %s more than the limit of %zu MiB", stream->path,
                    stream->size == HMP_NONE ? "unpacks to" : "holds", limit >> 20);
}

static bool read_known_length(hmp_stream *stream, hmp_arena *arena, char **bytes, size_t *length, hmp_error *error) {
    *bytes = HMP_NEW(arena, char, stream->size + 1);
    return hmp_stream_read(stream, *bytes, (size_t)stream->size, length, error);
}

// Gives up a little way past the limit.
static bool read_unknown_length(hmp_stream *stream, size_t limit, hmp_arena *arena, char **bytes, size_t *length,
                                hmp_error *error) {
    HMP_LIST(char) text = {0};
    bool good = true;
    for (size_t count = READ_SIZE; good && count == READ_SIZE;) {
        HMP_RESERVE(text, text.count + READ_SIZE + 1);
        good = hmp_stream_read(stream, text.items + text.count, READ_SIZE, &count, error) &&
               ((text.count += count) <= limit || refuse_size(stream, limit, error));
    }
    if (good) *bytes = hmp_copy(arena, text.items, (*length = text.count) + 1, 1);
    free(text.items);
    return good;
}

bool hmp_read_whole(const char *path, size_t limit, hmp_arena *arena, char **bytes, size_t *length, hmp_error *error) {
    hmp_stream *stream = hmp_stream_open(path, error);
    if (!stream) return false;
    bool good = stream->size <= 0              ? read_unknown_length(stream, limit, arena, bytes, length, error)
                : (size_t)stream->size > limit ? refuse_size(stream, limit, error)
                                               : read_known_length(stream, arena, bytes, length, error);
    if (good) (*bytes)[*length] = '\0';
    hmp_stream_close(stream);
    return good;
}
