// A site seen in the frame where its belief is a standard normal and its cavity has no correlations. There the cavity
// is found by subtracting numbers near 1, however stiff the graph, and "flat" and "settled" need no units.
#pragma once

#include "solve/sites/site_space.h"

typedef struct {
    hmp_site site;
    int size;
    int unknown; // how many coordinates nothing is known of

    // z = to (x - centre), and x = centre + from z.
    double *centre, *to, *from;
    double log_volume; // of `from`

    double *site_precision, *site_shift; // the site is exp(shift·z - Σ precision z² / 2), times a constant
    double *precision, *shift;           // and so is the cavity, which is never improper
} hmp_frame;

// Finds the belief alone: `to` and `from` are then triangles, and there is no site or cavity yet.
hmp_frame hmp_start_frame(hmp_site site, hmp_arena *arena);
void hmp_find_cavity(hmp_frame *frame, hmp_arena *arena);

// The cavity times the site's members from `first` up to `end`, in the frame. False if that has no finite moments.
// It uses a closed form if they are linear, then the kind's own moments, and then quadrature.
bool hmp_tilt(const hmp_frame *frame, hmp_index first, hmp_index end, hmp_tilted *tilted, hmp_arena *scratch);
