// The codes that the library's callers share with its engine.
#pragma once

// These are also the exit statuses of the hmp program.
typedef enum {
    HMP_OK = 0,
    HMP_FAILED = 1,     // the machine, or hmp itself
    HMP_BAD_INPUT = 2,  // usage or input
    HMP_INCOMPLETE = 3, // there is a result, and it says which part of it is unsettled or unsolved
    HMP_IMPOSSIBLE = 4, // the evidence has probability zero
    HMP_STOPPED = 75,   // the program was asked to stop, and the same command goes on from there
} hmp_status;

// How the beliefs of continuous variables are held.
typedef enum { HMP_AUTO_MESSAGES, HMP_GAUSSIAN_MESSAGES, HMP_MIXTURE_MESSAGES, HMP_PARTICLE_MESSAGES } hmp_messages;
