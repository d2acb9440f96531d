// A chart's scale at each of a part's states. It changes so slowly that the nearest fixes say where a state is well
// enough.

#include "model/tracks/track_drafts.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    hmp_time time;
    double scale;
    bool may_be_wild;
} sample;
typedef HMP_LIST(sample) sample_list;

// NaN if its prior has no position.
static double scale_at_prior(const hmp_roster *roster, hmp_index agent) {
    const hmp_prior *prior = roster->agents[agent].prior;
    return prior ? hmp_scale_at(hmp_space_of(roster, agent), prior->position) : NAN;
}

static double scale_at_beacon(const hmp_roster *roster, hmp_index agent) {
    return roster->agents[agent].motion == HMP_MOTION_STATIC ? scale_at_prior(roster, agent) : NAN;
}

// The piece's fixes or, if it has none, the beacons that it sees; or else its prior.
static void take_samples(const hmp_tracks *tracks, const hmp_piece *piece, sample_list *samples) {
    const hmp_roster *roster = tracks->roster;
    const hmp_index agent = hmp_agent_of(tracks, piece);
    samples->count = 0;
    for (int of_pairs = 0; of_pairs < 2 && samples->count == 0; of_pairs++)
        for (const hmp_event *event = piece->events.first; event < piece->events.end; event++) {
            if (event->use != HMP_EVENT_OBSERVATION || (event->other != HMP_NONE) != of_pairs) continue;
            const double scale = of_pairs ? scale_at_beacon(roster, event->other)
                                          : hmp_scale_at(hmp_space_of(roster, agent), event->reading);
            if (!isnan(scale))
                HMP_PUSH(*samples,
                         (sample){event->time, scale, hmp_makes_choices(&tracks->scene->inputs[event->input])});
        }
    if (samples->count == 0) HMP_PUSH(*samples, (sample){0, fmax(scale_at_prior(roster, agent), 1)});
}

// A fix that may be far from its agent gives way to the median of three.
static double trusted_scale(const sample_list *samples, size_t i) {
    if (!samples->items[i].may_be_wild || samples->count < 3) return samples->items[i].scale;
    const sample *three = samples->items + HMP_MIN(HMP_MAX(i, 1) - 1, samples->count - 3);
    return fmax(fmin(three[0].scale, three[1].scale), fmin(fmax(three[0].scale, three[1].scale), three[2].scale));
}

void hmp_find_track_scales(hmp_track_builder *build) {
    const hmp_track_part *kept = build->variables.kept;
    double *scales = HMP_NEW(build->arena, double, kept->state_count);
    sample_list samples = {0};
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        take_samples(build->tracks, piece, &samples);
        size_t last = 0;
        for (hmp_index state = piece->first_state; state < piece->end_state; state++) {
            while (last + 1 < samples.count && samples.items[last + 1].time <= kept->time[state]) last++;
            scales[state] = trusted_scale(&samples, last);
            const hmp_time since = kept->time[state] - samples.items[last].time;
            if (last + 1 < samples.count && since > 0)
                scales[state] += (trusted_scale(&samples, last + 1) - scales[state]) * (double)since /
                                 (double)(samples.items[last + 1].time - samples.items[last].time);
        }
    }
    free(samples.items);
    build->scales = scales;
}

// Between two places, a chart stretches the chord by the geometric mean of its scales at them.
double hmp_scale_toward(const hmp_track_builder *build, hmp_index state, hmp_index other) {
    if (!build->scales) return 1;
    const double far = scale_at_beacon(build->tracks->roster, other);
    return isnan(far) ? build->scales[state] : sqrt(build->scales[state] * far);
}
