// How a stage tells its caller what it is doing, and where the time goes. The engine itself never prints.
#pragma once

#include "base/facts.h"

typedef enum { HMP_READING, HMP_PLANNING, HMP_SOLVING, HMP_WRITING, HMP_PHASE_COUNT } hmp_phase;

typedef struct hmp_keeper hmp_keeper; // base/checkpoint.h

// A zeroed struct is silent, and still keeps time.
typedef struct hmp_monitor hmp_monitor;
struct hmp_monitor {
    void (*note)(hmp_monitor *monitor, const char *line);
    void (*progress)(hmp_monitor *monitor, const char *task, double fraction);
    hmp_keeper *keeper; // NULL if the work is never saved or stopped

    hmp_phase phase;
    double phase_start;
    double seconds[HMP_PHASE_COUNT];
};

// A line for the user. Only rank 0's are shown.
void hmp_note(hmp_monitor *monitor, const char *format, ...) __attribute__((format(printf, 2, 3)));
void hmp_progress(hmp_monitor *monitor, const char *task, double fraction);

// A clock that is never set back.
hmp_time hmp_clock(void);
// From now on, time counts toward `phase`.
void hmp_enter(hmp_monitor *monitor, hmp_phase phase);

// Collective. Records ranks, peak_memory and the seconds of each phase, each from the rank with the most.
void hmp_record_usage(hmp_monitor *monitor, const hmp_team *team, hmp_facts *run);
