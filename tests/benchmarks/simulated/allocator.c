// Stands in front of glibc's allocator, to count what each rank holds. What SimGrid itself takes is left out.

#include "simulated.h"

#include <dlfcn.h>
#include <malloc.h>
#include <metis.h>
#include <simgrid/actor.h>

void *glibc_malloc(size_t bytes) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t bytes) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t bytes) __asm__("__libc_memalign");
void glibc_free(void *block) __asm__("__libc_free");

void *counted_malloc(size_t bytes) __asm__("malloc");
void *counted_calloc(size_t count, size_t size) __asm__("calloc");
void *counted_realloc(void *block, size_t bytes) __asm__("realloc");
void *counted_aligned_alloc(size_t alignment, size_t bytes) __asm__("aligned_alloc");
void counted_free(void *block) __asm__("free");

static holding *of_actor;
static const struct link_map *program, *metis;

static const struct link_map *object_with(void *code) {
    struct dl_find_object found;
    return _dl_find_object(code, &found) == 0 ? found.dlfo_link_map : NULL;
}

void count_allocations(holding *holdings) {
    program = object_with((void *)count_allocations);
    metis = object_with((void *)METIS_PartGraphRecursive);
    of_actor = holdings;
}

static void *tally(void *caller, void *block, int sign) {
    const struct link_map *object = of_actor ? object_with(caller) : NULL;
    if (!object || (object != program && object != metis)) return block;
    holding *held = &of_actor[sg_actor_self_get_pid()];
    held->now += sign * (int64_t)malloc_usable_size(block);
    held->most = HMP_MAX(held->most, held->now);
    return block;
}

#define CALLER __builtin_return_address(0)

void *counted_malloc(size_t bytes) { return tally(CALLER, glibc_malloc(bytes), 1); }
void *counted_calloc(size_t count, size_t size) { return tally(CALLER, glibc_calloc(count, size), 1); }
void *counted_realloc(void *block, size_t bytes) {
    return tally(CALLER, glibc_realloc(tally(CALLER, block, -1), bytes), 1);
}
void *counted_aligned_alloc(size_t alignment, size_t bytes) {
    return tally(CALLER, glibc_memalign(alignment, bytes), 1);
}
void counted_free(void *block) { glibc_free(tally(CALLER, block, -1)); }
