// A table of keys and values, such as a result's account of its own run.
#pragma once

#include "base/table.h"
#include "base/team.h"

// A zeroed struct has no facts.
typedef struct {
    HMP_LIST(const char *) keys, values;
    hmp_arena text;
} hmp_facts;

void hmp_fact_text(hmp_facts *facts, const char *key, const char *value);
void hmp_fact_integer(hmp_facts *facts, const char *key, int64_t value);
void hmp_fact_real(hmp_facts *facts, const char *key, double value);

// The first value with this key, or NULL.
const char *hmp_recorded(const hmp_facts *facts, const char *key);
// NaN if there is none.
double hmp_recorded_real(const hmp_facts *facts, const char *key);

// Collective. Writes rank 0's facts as the table `name`.
void hmp_facts_write(const hmp_facts *facts, const char *name, const hmp_team *team, hmp_sink *sink);
void hmp_facts_free(hmp_facts *facts);

// The width of a text column that holds these.
size_t hmp_text_width(const char *const *texts, size_t count);
