// Notes, progress and the time of each phase.

#include "base/monitor.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void hmp_note(hmp_monitor *monitor, const char *format, ...) {
    if (!monitor->note) return;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    monitor->note(monitor, line);
}

void hmp_progress(hmp_monitor *monitor, const char *task, double fraction) {
    if (monitor->progress) monitor->progress(monitor, task, fraction);
}

hmp_time hmp_clock(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return clock.tv_sec * HMP_SECOND + clock.tv_nsec;
}

void hmp_enter(hmp_monitor *monitor, hmp_phase phase) {
    double now = hmp_seconds(hmp_clock());
    if (monitor->phase_start > 0) monitor->seconds[monitor->phase] += now - monitor->phase_start;
    monitor->phase = phase;
    monitor->phase_start = now;
}

void hmp_record_usage(hmp_monitor *monitor, const hmp_team *team, hmp_facts *run) {
    static const char *const keys[HMP_PHASE_COUNT] = {"seconds_read", "seconds_plan", "seconds_solve", "seconds_write"};
    hmp_enter(monitor, monitor->phase);
    hmp_fact_integer(run, "ranks", team->size);
    hmp_fact_integer(run, "peak_memory", (int64_t)hmp_largest(team, (double)hmp_peak_memory()));
    for (int phase = 0; phase < HMP_PHASE_COUNT; phase++)
        hmp_fact_real(run, keys[phase], round(hmp_largest(team, monitor->seconds[phase]) * 1e6) / 1e6);
}
