// Finds the files of an MRCLAM folder, plain or compressed, and says what their columns are.

#include "io/tracking/mrclam.h"

#include "io/files/file_names.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_ROBOTS = 99 };

// NULL if there is none.
static const char *find_file(const char *folder, const char *name, hmp_arena *arena) {
    const char *plain = hmp_format(arena, "%s/%s.dat", folder, name), *path = plain;
    for (const char *const *ending = hmp_packed_endings; !hmp_file_exists(path); ending++) {
        if (!*ending) return NULL;
        path = hmp_format(arena, "%s%s", plain, *ending);
    }
    return path;
}

static void add(hmp_job *job, hmp_input input, hmp_reading_hints hints) {
    input.sd = NAN;
    input.entry = job->entry_count++;
    hmp_job_add_input(job, input, hints);
}

bool hmp_add_mrclam(const char *folder, hmp_arena *arena, hmp_job *job, hmp_error *error) {
    const char *barcodes = find_file(folder, "Barcodes", arena),
               *map = find_file(folder, "Landmark_Groundtruth", arena);
    if (!barcodes || !map)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s is a folder, but has no %s.dat, as an MRCLAM data set would; name its files", folder,
                        barcodes ? "Landmark_Groundtruth" : "Barcodes");
    for (int robot = 1; robot <= MOST_ROBOTS; robot++) {
        const char *odometry = find_file(folder, hmp_format(arena, "Robot%d_Odometry", robot), arena);
        const char *sightings = find_file(folder, hmp_format(arena, "Robot%d_Measurement", robot), arena);
        const char *name = hmp_format(arena, "%d", robot);
        if (sightings && !odometry)
            return hmp_fail(error, HMP_BAD_INPUT, "%s has no Robot%d_Odometry.dat beside it", sightings, robot);
        if (odometry)
            add(job, (hmp_input){&hmp_odometry_input, odometry, .agent = name},
                (hmp_reading_hints){"time=1,forward_speed=2,turn_rate=3", .is_known_format = true});
        if (sightings)
            add(job, (hmp_input){&hmp_range_bearing_input, sightings, .agent = name},
                (hmp_reading_hints){"time=1,other=2,range=3,bearing=4", .barcodes = barcodes, .is_known_format = true});
    }
    if (job->scene.input_count == 0) return hmp_fail(error, HMP_BAD_INPUT, "%s has no Robot1_Odometry.dat", folder);
    add(job, (hmp_input){&hmp_agents_input, map}, (hmp_reading_hints){"agent=1,x=2,y=3", .is_known_format = true});
    return true;
}

static void check_distinct(const hmp_records *codes, hmp_error *error) {
    hmp_arena arena = {0};
    hmp_index *row_of = hmp_filled(&arena, (size_t)codes->names.count, HMP_NONE);
    for (hmp_index row = 0; (size_t)row < codes->count; row_of[codes->other[row]] = row, row++) {
        const hmp_index earlier = row_of[codes->other[row]];
        if (earlier != HMP_NONE && codes->agent[earlier] != codes->agent[row])
            hmp_fail_at(error, codes->path, codes->line[row], "line %" PRId64 " gives this barcode to another subject",
                        codes->line[earlier]);
    }
    hmp_arena_free(&arena);
}

// For each of the records' names, its subject's number among `subjects`, or HMP_NONE.
static hmp_index *translate(hmp_records *records, const hmp_records *codes, hmp_names *subjects) {
    hmp_index *subject_of = hmp_filled(&records->arena, (size_t)records->names.count, HMP_NONE);
    for (size_t row = 0; row < codes->count; row++) {
        const char *code = hmp_name(&codes->names, codes->other[row]),
                   *subject = hmp_name(&codes->names, codes->agent[row]);
        hmp_index seen = hmp_names_find_string(&records->names, code);
        if (seen != HMP_NONE) subject_of[seen] = hmp_names_add_string(subjects, subject);
    }
    return subject_of;
}

bool hmp_read_barcodes(const hmp_team *team, const char *path, hmp_input *input, hmp_monitor *monitor,
                       hmp_error *error) {
    static const hmp_input_kind kind = {"barcodes", HMP_ROLE_BIT(HMP_ROLE_AGENT) | HMP_ROLE_BIT(HMP_ROLE_OTHER)};
    hmp_input codes = {&kind, path};
    if (hmp_read_input(&hmp_solo, &(hmp_reading_hints){"agent=1,other=2", .is_known_format = true}, &codes, monitor,
                       error))
        check_distinct(&codes.records, error);
    const bool is_read = hmp_agree(team, error);
    if (is_read) {
        hmp_records *records = &input->records;
        hmp_names subjects = {0};
        const hmp_index self = hmp_names_add_string(&subjects, input->agent);
        const hmp_index *subject_of = translate(records, &codes.records, &subjects);
        int64_t dropped = 0;
        for (size_t row = 0; row < records->count; row++) {
            records->agent[row] = self;
            records->other[row] = HMP_MAX(subject_of[records->other[row]], self);
            if (records->other[row] != self) continue;
            records->value[HMP_ROLE_RANGE][row] = NAN;
            dropped++;
        }
        hmp_names_free(&records->names);
        records->names = subjects;
        dropped = hmp_sum(team, dropped);
        if (dropped)
            hmp_note(monitor, "%s: skipped %" PRId64 " row%s whose barcode is no other subject's", input->path, dropped,
                     hmp_plural(dropped));
    }
    hmp_records_free(&codes.records);
    return is_read;
}
