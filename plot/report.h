// A result as one HTML page that needs no other file, no network and no script.
#pragma once

#include "plot/figure.h"

// A failure to write is left in the stream.
bool hmp_write_report(const hmp_subject *subject, FILE *stream, hmp_error *error);
