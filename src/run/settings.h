// What every run is given, whatever its model.
#pragma once

#include "base/monitor.h"
#include "solve/sites/refit.h"

// Zero leaves the choice to hmp.
typedef struct {
    int32_t parts;
    int32_t rounds;
    int32_t particles;
    uint64_t seed;
    int64_t cluster_limit; // the most numbers in one cluster
    int64_t memory;        // a plan that needs more bytes on a rank is refused
    hmp_messages messages; // of all continuous variables
    hmp_refit refit;
    bool has_prune;
    double prune; // nats: an edge that carries less is deleted
} hmp_settings;

static inline double hmp_prune_of(const hmp_settings *settings) { return settings->has_prune ? settings->prune : 0.02; }

// 0 if the choice is left to hmp. Far more parts than there are things to put in them would only take room.
static inline int32_t hmp_parts_asked(const hmp_settings *settings, int64_t things) {
    enum { MOST_EMPTY_PARTS = 1 << 10 };
    return (int32_t)HMP_MIN(settings->parts, HMP_MAX(things, MOST_EMPTY_PARTS));
}

static inline int64_t hmp_memory_limit(const hmp_settings *settings) {
    return settings->memory ? settings->memory : hmp_machine_memory();
}

typedef struct {
    const hmp_team *team;
    hmp_settings settings;
    hmp_monitor *monitor;
    hmp_sink *sink;
    hmp_facts *run;
} hmp_context;
