// hmp simulate fleet: an archive of position fixes, as CSV.

#include "command.h"
#include "io/files/file_names.h"
#include "io/files/text_writer.h"
#include "io/text/number.h"
#include "io/text/time_text.h"
#include "model/simulated/fleet.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const hmp_option options[] = {
    {"output", "OUT.csv", &hmp_text_value, "the archive: agent,time,x,y", 'o'},
    {"agents", "N", &hmp_count_value, "how many agents (default: 100)"},
    {"steps", "T", &hmp_count_value, "how many fixes of each, from 0.2 to 1.8 s apart (default: 100)"},
    {"noise", "Q", &hmp_spread_value, "how far a velocity drifts in one second, in m/s (default: 0.5)"},
    {"sd", "R", &hmp_spread_value, "the standard deviation of a fix, in metres (default: 3)"},
    {"manoeuvres", "P", &hmp_chance_value, "the chance that a step has ten times the noise (default: 0)"},
    {"outliers", "P", &hmp_chance_value, "the chance that a fix has fifty times the sd (default: 0)"},
    {"seed", "N", &hmp_seed_value, "the seed of all random choices (default: 0)"},
    {"truth", "FILE", &hmp_text_value, "also write the true states: agent,time,x,y,vx,vy"},
    {0},
};

static const double largest_spread = 1e12; // keeps every position finite
static const double most_rows = 1e12, bytes_an_agent = 100;
static const int64_t rows_between_reports = 1 << 14;

static bool start_table(hmp_text_writer *table, const char *path, const char *header, hmp_error *error) {
    if (hmp_has_ending(path, hmp_packed_endings) || hmp_has_ending(path, (const char *[]){".h5", NULL}))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: a fleet is written as plain CSV, so give it a name such as fleet.csv", path);
    return hmp_text_create(table, path, error) && hmp_text_end_line(table, stpcpy(hmp_text_line(table), header), error);
}

static bool write_row(hmp_text_writer *table, const hmp_fleet_report *report, const double *values, size_t count,
                      hmp_error *error) {
    char *end = hmp_text_line(table);
    end += sprintf(end, "%" PRId32 ",", report->agent + 1);
    end = hmp_print_time(end, report->time, (hmp_time_style){.unit = HMP_SECOND});
    for (size_t i = 0; i < count; i++) {
        *end++ = ',';
        end = hmp_print_real(end, values[i]);
    }
    return hmp_text_end_line(table, end, error);
}

// Like a real archive's, fixes are rounded: to a millimetre, or to a hundredth of their error if that is finer.
static double rounded(double fix, double scale) {
    return fabs(fix * scale) < 0x1p52 ? round(fix * scale) / scale : fix;
}

// `truth` may be NULL.
static bool write_reports(const hmp_call *call, hmp_fleet *fleet, hmp_text_writer *fixes, hmp_text_writer *truth,
                          hmp_error *error) {
    double scale = pow(10, fmax(3, ceil(2 - log10(fleet->sd)))), rows = (double)fleet->agents * fleet->steps;
    hmp_fleet_start(fleet, call->arena);
    hmp_fleet_report report;
    for (int64_t row = 1; hmp_fleet_next(fleet, &report); row++) {
        const double fix[] = {rounded(report.fix[0], scale), rounded(report.fix[1], scale)};
        const double state[] = {report.position[0], report.position[1], report.velocity[0], report.velocity[1]};
        if (!write_row(fixes, &report, fix, HMP_COUNT(fix), error)) return false;
        if (truth && !write_row(truth, &report, state, HMP_COUNT(state), error)) return false;
        if (row % rows_between_reports == 0) hmp_progress(call->monitor, "simulating", (double)row / rows);
    }
    return hmp_text_close(fixes, error) && (!truth || hmp_text_close(truth, error));
}

static bool write_fleet(const hmp_call *call, hmp_fleet *fleet, hmp_text_writer *fixes, hmp_text_writer *truth,
                        hmp_error *error) {
    const char *path = NULL, *truth_path = NULL;
    if (!hmp_option_given(call, "output", &path))
        return hmp_fail(error, HMP_BAD_INPUT, "say where the fleet goes, as in -o fleet.csv");
    if (!start_table(fixes, path, "agent,time,x,y", error)) return false;
    if (hmp_option_given(call, "truth", &truth_path)) {
        if (!start_table(truth, truth_path, "agent,time,x,y,vx,vy", error)) return false;
        if (hmp_text_same_target(fixes, truth))
            return hmp_fail(error, HMP_BAD_INPUT, "%s: the fixes and the truth need a file each", truth_path);
    }
    if (!write_reports(call, fleet, fixes, truth_path ? truth : NULL, error)) return false;
    if ((truth_path && !hmp_draft_publish(&truth->draft, error)) || !hmp_draft_publish(&fixes->draft, error))
        return false;
    hmp_note(call->monitor, "%" PRId64 " fixes (noise %g, sd %g) are in %s", (int64_t)fleet->agents * fleet->steps,
             fleet->noise, fleet->sd, path);
    return true;
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_fleet fleet = {.agents = 100, .steps = 100, .noise = 0.5, .sd = 3};
    hmp_option_given(call, "agents", &fleet.agents);
    hmp_option_given(call, "steps", &fleet.steps);
    hmp_option_given(call, "noise", &fleet.noise);
    hmp_option_given(call, "sd", &fleet.sd);
    hmp_option_given(call, "manoeuvres", &fleet.manoeuvres);
    hmp_option_given(call, "outliers", &fleet.outliers);
    hmp_option_given(call, "seed", &fleet.seed);
    if (fmax(fleet.noise, fleet.sd) > largest_spread)
        return hmp_fail(error, HMP_BAD_INPUT, "--noise and --sd can be at most %g", largest_spread);
    if ((double)fleet.agents * fleet.steps > most_rows)
        return hmp_fail(error, HMP_BAD_INPUT, "--agents times --steps can be at most %g", most_rows);
    if (fleet.agents * bytes_an_agent > (double)hmp_machine_memory())
        return hmp_fail(error, HMP_BAD_INPUT, "--agents can be at most %.3g in this memory",
                        (double)hmp_machine_memory() / bytes_an_agent);
    _Static_assert(INT32_MAX <= HMP_TIME_LIMIT / HMP_FLEET_LONGEST_STEP, "any number of steps ends in time");

    hmp_text_writer *tables = HMP_ZEROED(call->arena, hmp_text_writer, 2);
    bool done = write_fleet(call, &fleet, &tables[0], &tables[1], error);
    hmp_draft_end(&tables[0].draft);
    hmp_draft_end(&tables[1].draft);
    return done;
}

const hmp_command hmp_simulate_fleet_command = {
    .name = "fleet",
    .summary = "Constant-velocity tracks, fixed at irregular times, as a CSV in time order",
    .options = {options},
    .details = "Examples:\n"
               "  hmp simulate fleet --agents 2000 --steps 1000 -o fleet.csv\n"
               "  hmp simulate fleet --noise 0.1 --sd 10 --seed 7 -o fleet.csv --truth truth.csv\n",
    .run = run,
};
