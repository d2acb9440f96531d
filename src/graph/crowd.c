// Finds an agent's moments in a crowd's part.

#include "graph/crowd.h"

#include <stdlib.h>

static int compare_to_chain(const void *agent, const void *chain) {
    return HMP_COMPARE(*(const hmp_id *)agent, ((const hmp_crowd_chain *)chain)->agent);
}

hmp_index hmp_find_moment(const hmp_crowd_part *part, hmp_key key) {
    const hmp_crowd_chain *chain =
        bsearch(&key.major, part->chains, (size_t)part->chain_count, sizeof *chain, compare_to_chain);
    hmp_index low = chain->first_moment;
    for (hmp_index high = chain->end_moment; high - low > 1;) {
        hmp_index middle = low + (high - low) / 2;
        *(part->part.timeline->time[middle] <= key.minor ? &low : &high) = middle;
    }
    return low;
}
