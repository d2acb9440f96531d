// Finds the choice that a misspelt word was meant to be.

#include "io/text/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_WORD = 32 };

// The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other, whatever the case.
static size_t edit_distance(const char *from, const char *to) {
    size_t rows = strnlen(from, LONGEST_WORD), columns = strnlen(to, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= rows; i++) cost[i][0] = i;
    for (size_t j = 0; j <= columns; j++) cost[0][j] = j;
    for (size_t i = 1; i <= rows; i++)
        for (size_t j = 1; j <= columns; j++) {
            bool differ = tolower((unsigned char)from[i - 1]) != tolower((unsigned char)to[j - 1]);
            bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
            size_t best = HMP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = HMP_MIN(best, cost[i - 1][j - 1] + differ);
            cost[i][j] = swapped ? HMP_MIN(best, cost[i - 2][j - 2] + 1) : best;
        }
    return cost[rows][columns];
}

void hmp_spelling_offer(hmp_spelling *spelling, const char *choice) {
    size_t used = strlen(spelling->choices);
    (void)snprintf(spelling->choices + used, sizeof spelling->choices - used, "%s%s", used ? ", " : "", choice);

    size_t length = strlen(spelling->word), distance = edit_distance(spelling->word, choice);
    bool cut_short = length >= 3 && strncmp(spelling->word, choice, length) == 0;
    bool near = cut_short || distance <= (length + 1) / 3;
    if (near && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = choice;
        spelling->distance = distance;
    }
}

void hmp_spelling_offer_all(hmp_spelling *spelling, const hmp_names *choices) {
    for (hmp_index i = 0; i < choices->count; i++) hmp_spelling_offer(spelling, hmp_name(choices, i));
}

const char *hmp_spelling_advice(hmp_spelling *spelling) {
    if (spelling->nearest)
        (void)snprintf(spelling->advice, sizeof spelling->advice, "did you mean '%s'?", spelling->nearest);
    else
        (void)snprintf(spelling->advice, sizeof spelling->advice, "the choices are %s", spelling->choices);
    return spelling->advice;
}
