// GPX. Each <trk> is an agent, whatever its segments, and each <trkpt> a row. Waypoints and routes are plans, not
// fixes.

#include "io/files/stream.h"
#include "io/text/number.h"
#include "io/text/time_text.h"
#include "io/text/utf8.h"
#include "io/text/xml.h"
#include "io/tracking/archive_format.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1 << 18, TRACK_DEPTH = 2 };

// The numbers that a point may have inside it, in GPX 1.0 or in any maker's extension.
static const struct {
    const char *element;
    hmp_role role;
    double high;
} details[] = {{"speed", HMP_ROLE_SPEED, 1e6},
               {"course", HMP_ROLE_COURSE, 360},
               {"bearing", HMP_ROLE_COURSE, 360},
               {"accuracy", HMP_ROLE_ACCURACY, 1e9},
               {"hdop", HMP_ROLE_HDOP, 99}};

typedef struct {
    const char *name; // or NULL
    int64_t number;   // among all the file's tracks, from 1
} track;

typedef struct {
    hmp_xml xml;
    hmp_archive *archive;
    int point_depth; // 0 outside a point
    hmp_record point;
    bool is_in_track, has_points, has_times;
    track track;
    HMP_LIST(track) tracks; // that had points
    int64_t plans;          // waypoints and route points
    hmp_arena arena;
} parser;

static hmp_excerpt excerpt_of(const char *text) { return hmp_excerpt_of(hmp_field_of(text)); }

static void refuse(const parser *gpx, const char *text, const char *cause) {
    HMP_REFUSE(&gpx->xml, hmp_xml_line(&gpx->xml), "\"%s\" %s", excerpt_of(text).text, cause);
}

static const char *without_prefix(const char *name) { return strchr(name, ':') ? strchr(name, ':') + 1 : name; }

// NaN unless it is a number in the range.
static double number_in(const char *text, double low, double high) {
    text += strspn(text, " +");
    double value = NAN;
    const char *end = hmp_scan_real(text, text + strlen(text), &value);
    return end[strspn(end, " ")] == '\0' && value >= low && value <= high ? value : NAN;
}

static double read_coordinate(parser *gpx, const char **attributes, const char *name, double limit) {
    while (*attributes && strcmp(*attributes, name) != 0) attributes += 2;
    double value = *attributes ? number_in(attributes[1], -limit, limit) : NAN;
    if (!*attributes)
        refuse(gpx, name, "is missing from this point");
    else if (isnan(value))
        refuse(gpx, attributes[1],
               hmp_format(&gpx->arena, "is not a %s, which is from %g to %g degrees", name, -limit, limit));
    return value;
}

static void clear_values(parser *gpx) {
    const hmp_record_builder *rows = &gpx->archive->rows;
    for (int i = 0; i < rows->number_count; i++) gpx->point.value[rows->numbers[i]] = NAN;
}

static void open_point(parser *gpx, const char **attributes) {
    gpx->point_depth = gpx->xml.depth;
    gpx->point.agent = gpx->archive->input->agent ? 0 : (hmp_index)gpx->tracks.count;
    gpx->point.time = HMP_NO_TIME;
    gpx->point.line = hmp_xml_line(&gpx->xml);
    clear_values(gpx);
    gpx->point.value[HMP_ROLE_X] = read_coordinate(gpx, attributes, "lon", 180);
    gpx->point.value[HMP_ROLE_Y] = read_coordinate(gpx, attributes, "lat", 90);
}

// A point with no time observes nothing.
static void close_point(parser *gpx) {
    gpx->point_depth = 0;
    gpx->has_points = true;
    gpx->has_times |= gpx->point.time != HMP_NO_TIME;
    if (gpx->point.time == HMP_NO_TIME) clear_values(gpx);
    if (!hmp_add_record(&gpx->archive->rows, &gpx->point)) HMP_REFUSE(&gpx->xml, gpx->point.line, HMP_MANY_ROWS_FAULT);
}

static void on_start(hmp_xml *xml, const char *element, const char **attributes) {
    parser *gpx = (parser *)xml;
    const char *name = without_prefix(element);
    xml->keeps_text = gpx->is_in_track;
    if (gpx->point_depth) return;
    if (xml->depth == 1 && strcmp(name, "gpx") != 0)
        refuse(gpx, element, "is the outermost element, so this is not GPX");
    if (xml->depth == TRACK_DEPTH && (gpx->is_in_track = strcmp(name, "trk") == 0)) {
        gpx->track = (track){.number = gpx->track.number + 1};
        gpx->has_points = false;
    }
    if (gpx->is_in_track && strcmp(name, "trkpt") == 0)
        open_point(gpx, attributes);
    else
        gpx->plans += strcmp(name, "wpt") == 0 || strcmp(name, "rtept") == 0;
}

static void read_in_point(parser *gpx, const char *name, const char *text) {
    bool is_time = gpx->xml.depth == gpx->point_depth + 1 && strcmp(name, "time") == 0;
    if (is_time && *text && !hmp_parse_time(text, &gpx->point.time))
        refuse(gpx, text, "is not an ISO 8601 time in " HMP_TIME_RANGE);
    for (size_t d = 0; !is_time && d < HMP_COUNT(details); d++)
        if (strcmp(name, details[d].element) == 0)
            gpx->point.value[details[d].role] = number_in(text, 0, details[d].high);
}

static void on_end(hmp_xml *xml, const char *element, hmp_word text) {
    parser *gpx = (parser *)xml;
    const char *name = without_prefix(element);
    text = hmp_trimmed(text);
    xml->text.items[text.text - xml->text.items + text.length] = '\0';
    if (xml->depth == gpx->point_depth)
        close_point(gpx);
    else if (gpx->point_depth)
        read_in_point(gpx, name, text.text);
    else if (gpx->is_in_track && xml->depth == TRACK_DEPTH + 1 && text.length && strcmp(name, "name") == 0)
        gpx->track.name =
            hmp_format(&gpx->arena, "%s", hmp_excerpt_of(hmp_composed(hmp_field_of(text.text), &gpx->arena)).text);
    else if (gpx->is_in_track && xml->depth == TRACK_DEPTH && gpx->has_points)
        HMP_PUSH(gpx->tracks, gpx->track);
}

static void parse(parser *gpx) {
    hmp_xml *xml = &gpx->xml;
    hmp_stream *stream = hmp_stream_open(xml->path, xml->error);
    char *block = HMP_NEW(&gpx->arena, char, BLOCK);
    bool good = stream != NULL;
    for (size_t count = BLOCK; good && count == BLOCK;)
        good =
            hmp_stream_read(stream, block, BLOCK, &count, xml->error) && hmp_xml_feed(xml, block, count, count < BLOCK);
    if (good && !gpx->has_times)
        hmp_fail(xml->error, HMP_BAD_INPUT, "%s: no track point has a time, so there is nothing to track", xml->path);
    hmp_stream_close(stream);
    hmp_xml_free(xml);
}

// Each has the file's name, and then its own, and its number if need be.
static void name_tracks(parser *gpx, hmp_names *names) {
    const char *stem = hmp_agent_of_file(gpx->xml.path, &gpx->arena);
    for (hmp_index i = 0; (size_t)i < gpx->tracks.count; i++) {
        const track *each = &gpx->tracks.items[i];
        const char *name = each->name ? hmp_format(&gpx->arena, "%s/%s", stem, each->name)
                                      : hmp_format(&gpx->arena, "%s/%" PRId64, stem, each->number);
        while (hmp_names_add_string(names, name) < i) name = hmp_format(&gpx->arena, "%s/%" PRId64, name, each->number);
    }
}

// Rank 0 gets every row.
static bool read_gpx(hmp_archive *archive) {
    hmp_input *input = archive->input;
    if (input->kind != &hmp_position_input)
        return hmp_fail(archive->error, HMP_BAD_INPUT, "%s: a GPX file can only give position fixes", input->path);
    uint64_t roles = input->kind->required;
    for (size_t d = 0; d < HMP_COUNT(details); d++) roles |= HMP_ROLE_BIT(details[d].role);
    hmp_start_records(&archive->rows, roles);
    input->records.geographic = true;
    input->records.time_style = (hmp_time_style){true, HMP_SECOND};

    parser gpx = {{input->path, archive->error, on_start, on_end}, archive};
    if (archive->team->rank == 0) parse(&gpx);
    bool is_read = hmp_agree(archive->team, archive->error);
    if (is_read && !input->agent && hmp_sum(archive->team, (int64_t)gpx.tracks.count) > 1) {
        input->records.roles |= HMP_ROLE_BIT(HMP_ROLE_AGENT);
        name_tracks(&gpx, &input->records.names);
    }
    if (is_read && gpx.plans)
        hmp_note(archive->monitor, "%s: passed over %" PRId64 " waypoints and route points", input->path, gpx.plans);
    free(gpx.tracks.items);
    hmp_arena_free(&gpx.arena);
    return is_read;
}

const hmp_archive_format hmp_gpx_archive = {(const char *const[]){".gpx", NULL}, read_gpx};
