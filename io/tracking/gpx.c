// Each <trk> is an agent, whatever its segments, and each <trkpt> a row. Waypoints and routes are plans, not fixes.

#include "io/tracking/gpx.h"

#include "io/files/file_names.h"
#include "io/files/stream.h"
#include "io/text/number.h"
#include "io/text/rows.h"
#include "io/text/time_text.h"

#include <ctype.h>
#include <expat.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1 << 16, LONGEST_TEXT = 255, TRACK_DEPTH = 2 };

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
static const hmp_role roles[] = {HMP_ROLE_X,      HMP_ROLE_Y,        HMP_ROLE_SPEED,
                                 HMP_ROLE_COURSE, HMP_ROLE_ACCURACY, HMP_ROLE_HDOP};

typedef struct {
    hmp_index track;
    hmp_time time;
    int64_t line;
    double value[HMP_COUNT(roles)];
} point;

typedef struct {
    XML_Parser expat;
    const char *path;
    hmp_error *error;
    int depth, point_depth; // the second is 0 outside a point
    bool is_in_track;
    char text[LONGEST_TEXT + 1];
    size_t length;
    HMP_LIST(point) points;
    HMP_LIST(const char *) track_names; // NULL where there is none
    int64_t plans;                      // waypoints and route points
    hmp_arena arena;
} parser;

bool hmp_is_gpx(const char *path) {
    const char *end = hmp_has_ending(path, hmp_packed_endings) ? strrchr(path, '.') : path + strlen(path);
    return end - path >= 4 && hmp_field_is((hmp_field){end - 4, end}, ".gpx");
}

static int64_t current_line(const parser *gpx) { return (int64_t)XML_GetCurrentLineNumber(gpx->expat); }

static void stop(parser *gpx, const char *text, const char *cause) {
    hmp_fail_at(gpx->error, gpx->path, current_line(gpx), "\"%s\" %s",
                hmp_excerpt_of((hmp_field){text, text + strlen(text)}).text, cause);
    XML_StopParser(gpx->expat, XML_FALSE);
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
        stop(gpx, name, "is missing from this point");
    else if (isnan(value))
        stop(gpx, attributes[1],
             hmp_format(&gpx->arena, "is not a %s, which is from %g to %g degrees", name, -limit, limit));
    return value;
}

static void on_start(void *data, const char *element, const char **attributes) {
    parser *gpx = data;
    const char *name = without_prefix(element);
    gpx->length = 0;
    if (++gpx->depth == 1 && strcmp(name, "gpx") != 0)
        stop(gpx, element, "is the outermost element, so this is not GPX");
    gpx->plans += strcmp(name, "wpt") == 0 || strcmp(name, "rtept") == 0;
    if (gpx->depth == TRACK_DEPTH && (gpx->is_in_track = strcmp(name, "trk") == 0)) HMP_PUSH(gpx->track_names, NULL);
    if (!gpx->is_in_track || gpx->point_depth || strcmp(name, "trkpt") != 0) return;
    gpx->point_depth = gpx->depth;
    point found = {(hmp_index)gpx->track_names.count - 1, HMP_NO_TIME, current_line(gpx)};
    for (size_t i = 0; i < HMP_COUNT(roles); i++) found.value[i] = NAN;
    found.value[0] = read_coordinate(gpx, attributes, "lon", 180);
    found.value[1] = read_coordinate(gpx, attributes, "lat", 90);
    HMP_PUSH(gpx->points, found);
}

static void on_text(void *data, const char *text, int length) {
    parser *gpx = data;
    for (int i = 0; i < length && gpx->length < LONGEST_TEXT; i++)
        if (gpx->length || !isspace((unsigned char)text[i])) gpx->text[gpx->length++] = text[i];
}

static void read_in_point(parser *gpx, const char *name, point *at) {
    bool is_time = gpx->depth == gpx->point_depth + 1 && strcmp(name, "time") == 0;
    if (is_time && gpx->length && !hmp_parse_time(gpx->text, &at->time))
        stop(gpx, gpx->text, "is not an ISO 8601 time in " HMP_TIME_RANGE);
    for (size_t d = 0; d < HMP_COUNT(details); d++)
        for (size_t i = 0; strcmp(name, details[d].element) == 0 && i < HMP_COUNT(roles); i++)
            if (roles[i] == details[d].role) at->value[i] = number_in(gpx->text, 0, details[d].high);
}

static void on_end(void *data, const char *element) {
    parser *gpx = data;
    const char *name = without_prefix(element);
    while (gpx->length && isspace((unsigned char)gpx->text[gpx->length - 1])) gpx->length--;
    gpx->text[gpx->length] = '\0';
    if (gpx->point_depth) read_in_point(gpx, name, &gpx->points.items[gpx->points.count - 1]);
    if (gpx->is_in_track && gpx->depth == TRACK_DEPTH + 1 && gpx->length && strcmp(name, "name") == 0)
        gpx->track_names.items[gpx->track_names.count - 1] =
            hmp_format(&gpx->arena, "%s", hmp_excerpt_of((hmp_field){gpx->text, gpx->text + gpx->length}).text);
    if (gpx->depth-- == gpx->point_depth) gpx->point_depth = 0;
    gpx->length = 0;
}

static bool parse(parser *gpx, hmp_stream *stream) {
    XML_SetUserData(gpx->expat, gpx);
    XML_SetElementHandler(gpx->expat, on_start, on_end);
    XML_SetCharacterDataHandler(gpx->expat, on_text);
    char *block = HMP_NEW(&gpx->arena, char, BLOCK);
    for (size_t count = BLOCK; count == BLOCK;) {
        if (!hmp_stream_read(stream, block, BLOCK, &count, gpx->error)) return false;
        if (XML_Parse(gpx->expat, block, (int)count, count < BLOCK) != XML_STATUS_OK)
            return hmp_fail_at(gpx->error, gpx->path, current_line(gpx), "bad XML: %s",
                               XML_ErrorString(XML_GetErrorCode(gpx->expat)));
    }
    for (size_t i = 0; i < gpx->points.count; i++)
        if (gpx->points.items[i].time != HMP_NO_TIME) return true;
    return hmp_fail(gpx->error, HMP_BAD_INPUT, "%s: no track point has a time, so there is nothing to track",
                    gpx->path);
}

// The file's name for its only track. Otherwise each has its own name after that, and its number if need be.
static hmp_index name_track(parser *gpx, hmp_index track, bool is_alone, hmp_names *names) {
    const char *name = hmp_file_stem(gpx->path, &gpx->arena), *own = gpx->track_names.items[track];
    if (!is_alone && own) name = hmp_format(&gpx->arena, "%s/%s", name, own);
    if (!is_alone && (!own || hmp_names_find(names, name, strlen(name)) != HMP_NONE))
        name = hmp_format(&gpx->arena, "%s/%d", name, track + 1);
    return hmp_names_add(names, name, strlen(name));
}

// A point with no time observes nothing.
static void make_records(parser *gpx, hmp_records *records) {
    size_t count = records->count = gpx->points.count;
    records->geographic = true;
    records->time_style = (hmp_time_style){true, HMP_SECOND};
    records->roles = HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_TIME);
    records->agent = HMP_NEW(&records->arena, hmp_index, count);
    records->time = HMP_NEW(&records->arena, hmp_time, count);
    records->line = HMP_NEW(&records->arena, int64_t, count);
    for (size_t i = 0; i < HMP_COUNT(roles); i++) {
        records->roles |= HMP_ROLE_BIT(roles[i]);
        records->value[roles[i]] = HMP_NEW(&records->arena, double, count);
    }
    const point *points = gpx->points.items;
    for (size_t row = 0; row < count; row++) {
        const point *at = &points[row];
        records->agent[row] =
            row > 0 && at[-1].track == at->track
                ? records->agent[row - 1]
                : name_track(gpx, at->track, points[0].track == points[count - 1].track, &records->names);
        records->time[row] = at->time;
        records->line[row] = at->line;
        for (size_t i = 0; i < HMP_COUNT(roles); i++)
            records->value[roles[i]][row] = at->time == HMP_NO_TIME ? NAN : at->value[i];
    }
}

bool hmp_read_gpx(const hmp_team *team, hmp_input *input, hmp_monitor *monitor, hmp_error *error) {
    if (input->kind != &hmp_position_input)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: a GPX file can only give position fixes", input->path);
    parser gpx = {.path = input->path, .error = error};
    hmp_stream *stream = team->rank == 0 ? hmp_stream_open(input->path, error) : NULL;
    if (stream) {
        gpx.expat = XML_ParserCreate(NULL);
        if (gpx.expat)
            parse(&gpx, stream);
        else
            hmp_fail(error, HMP_FAILED, "no memory to read %s", input->path);
        XML_ParserFree(gpx.expat);
        hmp_stream_close(stream);
    }
    bool is_read = hmp_agree(team, error);
    if (is_read) make_records(&gpx, &input->records);
    if (is_read && gpx.plans)
        hmp_note(monitor, "%s: passed over %" PRId64 " waypoints and route points", input->path, gpx.plans);
    free(gpx.points.items);
    free(gpx.track_names.items);
    hmp_arena_free(&gpx.arena);
    return is_read;
}
