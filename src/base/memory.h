// Memory: arenas for what lives as long as a stage, and lists for what grows.
//
// Nothing here returns NULL. When memory runs out, the handler is called, and it does not return.
#pragma once

#include "base/types.h"

typedef void hmp_memory_handler(size_t bytes_wanted);
void hmp_on_out_of_memory(hmp_memory_handler *handler);

// A zeroed struct is an empty arena.
typedef struct {
    struct hmp_block *first, *current;
    size_t used; // of the current block
} hmp_arena;

// Aligned to a cache line, and not cleared.
void *hmp_allocate(hmp_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *hmp_allocate_zeroed(hmp_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *hmp_copy(hmp_arena *arena, const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
hmp_index *hmp_filled(hmp_arena *arena, size_t count, hmp_index value) __attribute__((returns_nonnull));
char *hmp_format(hmp_arena *arena, const char *format, ...) __attribute__((returns_nonnull, format(printf, 2, 3)));

#define HMP_NEW(arena, type, count) ((type *)hmp_allocate(arena, (size_t)(count), sizeof(type)))
#define HMP_ZEROED(arena, type, count) ((type *)hmp_allocate_zeroed(arena, (size_t)(count), sizeof(type)))

// Forgets the contents but keeps the pages, since first touching a page costs more than most work on it.
void hmp_arena_reset(hmp_arena *arena);
// Forgets what was allocated since `mark` was copied from the arena.
void hmp_arena_rewind(hmp_arena *arena, hmp_arena mark);
void hmp_arena_free(hmp_arena *arena);
// What it has handed out, with the ends of blocks that it skipped.
size_t hmp_arena_bytes(const hmp_arena *arena);

// A growing array. A zeroed one is empty, and free(list.items) ends it.
#define HMP_LIST(type)          \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

// Returns `items`, moved if need be so that it has room for `wanted`.
void *hmp_grow(void *items, size_t *capacity, size_t wanted, size_t size) __attribute__((returns_nonnull));

#define HMP_RESERVE(list, wanted)         \
    ((void)((wanted) > (list).capacity && \
            ((list).items = hmp_grow((list).items, &(list).capacity, wanted, sizeof *(list).items))))
#define HMP_PUSH(list, ...) (HMP_RESERVE(list, (list).count + 1), (void)((list).items[(list).count++] = __VA_ARGS__))

// The bytes that this process may have: the machine's, or less if a control group or `ulimit -v` says so.
int64_t hmp_machine_memory(void);
// The most that this process has held at once, in bytes.
int64_t hmp_peak_memory(void);
