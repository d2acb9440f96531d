// What a vectorised kernel is made with. A kernel is a plain loop over a batch; the compiler makes the vector code.
#pragma once

// A batch has this many lanes, and its arrays are laid out [entry][lane].
enum { HMP_LANES = 16 };

// Compiles a function for each vector width, and picks among them when the program starts. A sanitized build makes no
// vector code, so one copy will do.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define HMP_KERNEL __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define HMP_KERNEL
#endif

// A piece of a kernel, which takes its vector width and its constant arguments from the caller.
#define HMP_INLINE static inline __attribute__((always_inline))

#define HMP_EACH_LANE(lane, lanes) _Pragma("omp simd") for (int lane = 0; lane < (lanes); lane++)
