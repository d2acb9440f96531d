// Checks the unit of the reported speeds against the positions.
#pragma once

#include "factor/fix.h"

// Where a track bears out its reported courses, its own speed over the reported one.
typedef struct {
    double logs, count;
} hmp_speed_ratios;

void hmp_compare_speeds(const hmp_fix_run *run, hmp_speed_ratios *ratios);
// What the speeds are to be multiplied by. It is 1 unless they are plainly in another unit than was supposed.
double hmp_speed_gain(const hmp_speed_ratios *ratios);
void hmp_scale_speeds(const hmp_fix_run *run, double gain);
