// What to say of a word that is none of those expected.
#pragma once

#include "base/names.h"

// Start with {word}, offer each choice, and then ask for the advice.
typedef struct {
    const char *word;
    const char *nearest;
    size_t distance;
    char choices[512], advice[544];
} hmp_spelling;

void hmp_spelling_offer(hmp_spelling *spelling, const char *choice);
void hmp_spelling_offer_all(hmp_spelling *spelling, const hmp_names *choices);
// "did you mean 'track'?" if a choice is near the word, and otherwise a list of the choices.
const char *hmp_spelling_advice(hmp_spelling *spelling);
