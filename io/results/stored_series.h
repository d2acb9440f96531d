// A model file and its data, kept in the result so that they can be solved again.
#pragma once

#include "io/models/model_file.h"
#include "io/results/result_browser.h"
#include "model/laws/series_tables.h"
#include "run/settings.h"

// Collective. Writes the table `model_file`, and those named `observed_*`. A request that thins its steps is for a
// small result, and gets none of them.
void hmp_store_series(const hmp_context *context, const hmp_model_file *file, const hmp_series *series,
                      const hmp_request *request);

// It must not move.
typedef struct {
    hmp_model_file file;
    const char *model_path, *data_path; // as they were given; the second is the first if there was no other file
    hmp_series series;                  // with no cells and no names
    int64_t lag;                        // or HMP_NONE
    hmp_paged cells;
} hmp_stored_series;

// It is to be freed whatever the outcome.
bool hmp_recall_series(const hmp_browser *browser, hmp_stored_series *stored);
void hmp_stored_series_free(hmp_stored_series *stored);
