// A chain is a run of small square links, each of which is the only child of the next, and has the next matrix and the
// next evidence. Finding such a link's operands would take longer than its arithmetic, so a chain is taken whole, and
// its message stays in registers. `size` is a constant in each caller.
#pragma once

#include "solve/tables/table_links.h"

typedef union {
    double scale; // of a cluster's message
    size_t entry; // of its message, that the best assignment has; this is set on the way down
} hmp_cluster_note;

// The tables that one operand has along a chain. They lie at their entries or, if there are none, end to end.
typedef struct {
    const double *values;
    const hmp_index *entry;
    double *beliefs; // laid out likewise; or NULL
} hmp_chain_tables;

typedef struct {
    hmp_index links;
    hmp_chain_tables matrices, evidence;
    const hmp_joint *messages; // whose beliefs are wanted, if they are the evidence; or NULL
    double *past, *mail;       // the message into the first link, and those out of each
    hmp_cluster_note *past_note, *notes;
} hmp_chain;

HMP_INLINE size_t hmp_evidence_at(const hmp_chain *chain, hmp_index link, const int size) {
    return chain->evidence.entry ? (size_t)chain->evidence.entry[link] : (size_t)link * (size_t)size;
}

HMP_INLINE double *hmp_message_into(const hmp_chain *chain, hmp_index link, const int size) {
    return link ? chain->mail + (size_t)(link - 1) * (size_t)size : chain->past;
}

HMP_INLINE double hmp_sum_of_few(const double *values, const int size) {
    return size == 2 ? values[0] + values[1]
                     : (values[0] + values[2]) + (size == 3 ? values[1] : values[1] + values[3]);
}

// Makes the messages of all links but the last, which is thus scaled as any other cluster's is. It stops early at one
// that is out of range. Returns how many it has made, and lowers `faintest` to their least weight that is not zero.
HMP_INLINE hmp_index hmp_pass_along(const hmp_chain chain, const int size, bool maximises, int64_t *exponent,
                                    double *faintest) {
    double message[HMP_FEW], least[HMP_FEW];
    for (int c = 0; c < size; c++) message[c] = chain.past[c], least[c] = 1;
    hmp_index link = 0;
    for (; link < chain.links - 1; link++) {
        const double *evidence = chain.evidence.values + hmp_evidence_at(&chain, link, size);
        const double *matrix = chain.matrices.values + chain.matrices.entry[link];
        double weights[HMP_FEW], scale = 1;
        for (int r = 0; r < size; r++) weights[r] = message[r] * evidence[r];
        hmp_sum_few_rows(matrix, weights, message, size, maximises);
        const double total = hmp_sum_of_few(message, size); // as good as the largest, and quicker to find
        if (__builtin_expect(!(total >= 0x1p-128 && total <= 0x1p32), false)) {
            if (!hmp_find_scale(total, &scale, exponent)) break;
            for (int c = 0; c < size; c++) {
                least[c] = HMP_MIN(least[c], message[c] > 0 ? message[c] : 1);
                message[c] *= scale;
            }
        }
        chain.notes[link].scale = scale;
        for (int c = 0; c < size; c++) {
            least[c] = HMP_MIN(least[c], message[c] > 0 ? message[c] : 1);
            chain.mail[(size_t)link * (size_t)size + (size_t)c] = message[c];
        }
    }
    for (int c = 0; c < size; c++) *faintest = HMP_MIN(*faintest, least[c]);
    return link;
}

// As hmp_spread_link does, from the last link back. Returns how many are left: none, unless one overflows.
HMP_INLINE hmp_index hmp_spread_along(const hmp_chain chain, const int size, double *restrict marginals) {
    double ratio[HMP_FEW], columns[HMP_FEW * HMP_FEW] = {0};
    hmp_index left = chain.links, transposed = HMP_NONE;
    for (int c = 0; c < size; c++) ratio[c] = hmp_message_into(&chain, left, size)[c];
    for (; left > 0; left--) {
        const hmp_index link = left - 1, entry = chain.matrices.entry[link];
        const size_t place = hmp_evidence_at(&chain, link, size);
        const double *matrix = chain.matrices.values + entry, *evidence = chain.evidence.values + place;
        const double *past = hmp_message_into(&chain, link, size), scale = chain.notes[link].scale;
        if (entry != transposed)
            for (int i = 0; i < size * size; i++) columns[i] = matrix[i % size * size + i / size];
        transposed = entry;
        double future[HMP_FEW], belief[HMP_FEW];
        hmp_sum_few_rows(columns, ratio, future, size, false);
        for (int r = 0; r < size; r++) {
            future[r] *= scale * evidence[r];
            belief[r] = future[r] * past[r];
        }
        if (__builtin_expect(!(hmp_sum_of_few(belief, size) < 2), false)) break;
        for (int r = 0; r < size; r++) marginals[(size_t)link * (size_t)size + (size_t)r] = belief[r];
        if (chain.messages)
            for (int r = 0; r < size; r++) chain.messages[link].values[r] = belief[r];
        if (chain.evidence.beliefs)
            for (int r = 0; r < size; r++) chain.evidence.beliefs[place + (size_t)r] += belief[r];
        for (int r = 0; chain.matrices.beliefs && r < size; r++) {
            const double weight = past[r] * evidence[r];
            double *to = chain.matrices.beliefs + entry + r * size;
            for (int c = 0; c < size; c++) to[c] += matrix[r * size + c] * weight * scale * ratio[c];
        }
        for (int r = 0; r < size; r++) ratio[r] = past[r] >= HMP_FAINTEST_WEIGHT ? future[r] : 0;
    }
    for (int c = 0; c < size; c++) hmp_message_into(&chain, left, size)[c] = ratio[c];
    return left;
}

// The best row of every column is found, since that need not wait for the link after it to say which one is wanted.
HMP_INLINE void hmp_decode_along(const hmp_chain chain, const int size, double *restrict beliefs) {
    size_t state = chain.notes[chain.links - 1].entry;
    for (hmp_index link = chain.links - 1; link >= 0; link--) {
        const size_t place = hmp_evidence_at(&chain, link, size), column = state;
        const double *matrix = chain.matrices.values + chain.matrices.entry[link];
        const double *past = hmp_message_into(&chain, link, size), *evidence = chain.evidence.values + place;
        double most[HMP_FEW];
        int64_t best[HMP_FEW];
        HMP_EACH_LANE(c, size) most[c] = matrix[c] * (past[0] * evidence[0]), best[c] = 0;
        for (int r = 1; r < size; r++) {
            const double weight = past[r] * evidence[r];
            HMP_EACH_LANE(c, size) {
                best[c] = matrix[r * size + c] * weight > most[c] ? r : best[c];
                most[c] = HMP_MAX(most[c], matrix[r * size + c] * weight);
            }
        }
        state = (size_t)best[column];
        beliefs[(size_t)link * (size_t)size + state] = 1;
        if (chain.messages) chain.messages[link].values[state] = 1;
        if (chain.evidence.beliefs) chain.evidence.beliefs[place + state] += 1;
        if (chain.matrices.beliefs)
            chain.matrices.beliefs[(size_t)chain.matrices.entry[link] + state * (size_t)size + column] += 1;
    }
    chain.past_note->entry = state;
}
