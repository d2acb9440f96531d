// Where clouds of draws lie.

#include "solve/crowd/cloud.h"

#include <math.h>

HMP_KERNEL hmp_box hmp_box_of_clouds(const hmp_cloud *clouds, const hmp_outline *outlines, const hmp_index *variables,
                                     int count, double reach) {
    hmp_place base = outlines[variables[0]].origin;
    hmp_cloud low, high;
    HMP_EACH_LANE(lane, HMP_LANES) {
        low.x[lane] = low.y[lane] = INFINITY;
        high.x[lane] = high.y[lane] = -INFINITY;
    }
    for (int i = 0; i < count; i++) {
        const hmp_cloud *cloud = &clouds[variables[i]];
        const hmp_outline *outline = &outlines[variables[i]];
        float x = (float)(outline->origin.x - base.x), y = (float)(outline->origin.y - base.y);
        float margin = (float)reach * sqrtf(outline->travel);
        HMP_EACH_LANE(lane, HMP_LANES) {
            low.x[lane] = HMP_MIN(low.x[lane], cloud->x[lane] + (x - margin));
            low.y[lane] = HMP_MIN(low.y[lane], cloud->y[lane] + (y - margin));
            high.x[lane] = HMP_MAX(high.x[lane], cloud->x[lane] + (x + margin));
            high.y[lane] = HMP_MAX(high.y[lane], cloud->y[lane] + (y + margin));
        }
    }
    hmp_box box = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (int lane = 0; lane < HMP_LANES; lane++)
        box = hmp_join_boxes(box, (hmp_box){{base.x + low.x[lane], base.y + low.y[lane]},
                                            {base.x + high.x[lane], base.y + high.y[lane]}});
    return box;
}
