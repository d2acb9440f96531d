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
    HMP_BISECT(low, chain->end_moment - 1, m, part->part.timeline->time[m + 1] <= key.minor);
    return low;
}
