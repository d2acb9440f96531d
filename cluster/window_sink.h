// A sink for the tables of one window after another. It keeps the rows whose times are the window's own, puts them in
// a spool, and at the end writes them as whole tables: `tracks` by agent and time, and the others window by window.
#pragma once

#include "base/checkpoint.h"
#include "base/spool.h"
#include "base/table.h"
#include "base/team.h"

typedef struct hmp_window_sink hmp_window_sink;

hmp_window_sink *hmp_window_sink_new(const hmp_team *team, hmp_spool *spool, hmp_index agent_count);
// The sink for a window whose own times are from `from` and before `cut`.
hmp_sink *hmp_begin_window(hmp_window_sink *self, hmp_time from, hmp_time cut);
// Collective.
void hmp_end_window(hmp_window_sink *self);
// Collective. Keeps the windows that have ended, with a copy of their rows.
void hmp_keep_windows(hmp_window_sink *self, hmp_loop *loop);
// Collective. Returns each agent's first row in `tracks`, and one past the last; the sink owns that.
const int64_t *hmp_write_windows(hmp_window_sink *self, hmp_sink *result);
void hmp_window_sink_free(hmp_window_sink *self);
