// Memory: arenas and growing lists.

#include "base/memory.h"

#include <limits.h>
#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LINE = 64, PAGE = 4096, SMALLEST_BLOCK = 16 << 10, HUGE_PAGE = 2 << 20 };
// Most of a large block may never be touched, so a build that counts allocations wants small ones.
#ifndef LARGEST_SHARED_BLOCK
#define LARGEST_SHARED_BLOCK (16 << 20)
#endif

struct hmp_block {
    struct hmp_block *next;
    size_t size;
    _Alignas(LINE) char bytes[];
};

static hmp_memory_handler *out_of_memory_handler;

void hmp_on_out_of_memory(hmp_memory_handler *handler) { out_of_memory_handler = handler; }

static _Noreturn void out_of_memory(size_t bytes) {
    if (out_of_memory_handler) out_of_memory_handler(bytes);
    abort();
}

static size_t bytes_for(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) out_of_memory(SIZE_MAX);
    return bytes;
}

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// One fault then brings in 2 MB, not 4 kB. It is only advice, so a refusal does not matter.
static void prefer_huge_pages(char *start, size_t bytes) {
    size_t into_page = (uintptr_t)start % PAGE;
    if (bytes >= HUGE_PAGE) (void)madvise(start - into_page, bytes + into_page, MADV_HUGEPAGE);
}

static struct hmp_block *new_block(size_t size) {
    size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : LINE;
    size_t bytes = round_up(sizeof(struct hmp_block) + size, alignment);
    struct hmp_block *block = aligned_alloc(alignment, bytes);
    if (!block) out_of_memory(bytes);
    prefer_huge_pages((char *)block, bytes);
    *block = (struct hmp_block){.size = bytes - sizeof *block};
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
    return block;
}

// Moves on to a block that holds `bytes`. Spare blocks that are too small are given back, so that an arena that is
// reset again and again settles at the size of its largest use.
static void advance(hmp_arena *arena, size_t bytes) {
    struct hmp_block **link = arena->current ? &arena->current->next : &arena->first;
    while (*link && (*link)->size < bytes) {
        struct hmp_block *small = *link;
        *link = small->next;
        free(small);
    }
    size_t usual = arena->current ? HMP_MIN(4 * arena->current->size, LARGEST_SHARED_BLOCK) : SMALLEST_BLOCK;
    if (!*link) *link = new_block(HMP_MAX(bytes, usual));
    arena->current = *link;
    arena->used = 0;
}

void *hmp_allocate(hmp_arena *arena, size_t count, size_t size) {
    size_t wanted = bytes_for(count, size);
    size_t bytes = round_up(wanted + 1, LINE); // the spare byte lets AddressSanitizer see an overrun
    if (!arena->current || arena->used + bytes > arena->current->size) advance(arena, bytes);
    void *start = arena->current->bytes + arena->used;
    arena->used += bytes;
    ASAN_UNPOISON_MEMORY_REGION(start, wanted);
    return start;
}

void *hmp_allocate_zeroed(hmp_arena *arena, size_t count, size_t size) {
    return memset(hmp_allocate(arena, count, size), 0, count * size);
}

void *hmp_copy(hmp_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = hmp_allocate(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

hmp_index *hmp_filled(hmp_arena *arena, size_t count, hmp_index value) {
    hmp_index *items = HMP_NEW(arena, hmp_index, count);
    for (size_t i = 0; i < count; i++) items[i] = value;
    return items;
}

char *hmp_format(hmp_arena *arena, const char *format, ...) {
    char brief[256]; // most texts fit, and are then formatted only once
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(brief, sizeof brief, format, arguments);
    va_end(arguments);
    if (length < 0) out_of_memory(strlen(format));
    if ((size_t)length < sizeof brief) return hmp_copy(arena, brief, (size_t)length + 1, 1);
    char *text = HMP_NEW(arena, char, (size_t)length + 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void hmp_arena_rewind(hmp_arena *arena, hmp_arena mark) {
    if (mark.current) ASAN_POISON_MEMORY_REGION(mark.current->bytes + mark.used, mark.current->size - mark.used);
    for (struct hmp_block *block = mark.current; block != arena->current;) {
        block = block ? block->next : arena->first;
        ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
    }
    arena->current = mark.current;
    arena->used = mark.used;
}

void hmp_arena_reset(hmp_arena *arena) { hmp_arena_rewind(arena, (hmp_arena){0}); }

void hmp_arena_free(hmp_arena *arena) {
    for (struct hmp_block *block = arena->first, *next = NULL; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (hmp_arena){0};
}

size_t hmp_arena_bytes(const hmp_arena *arena) {
    size_t bytes = arena->used;
    for (const struct hmp_block *block = arena->first; arena->current && block != arena->current; block = block->next)
        bytes += block->size;
    return bytes;
}

void *hmp_grow(void *items, size_t *capacity, size_t wanted, size_t size) {
    if (items && wanted <= *capacity) return items;
    *capacity = HMP_MAX(wanted, 2 * *capacity + 16);
    size_t bytes = bytes_for(*capacity, size);
    items = realloc(items, bytes);
    if (!items) out_of_memory(bytes);
    prefer_huge_pages(items, bytes);
    return items;
}

// The least of the limits of a control group and of those above it. Slurm and containers set them.
static int64_t limit_of_group(const char *root, char *group, const char *setting) {
    int64_t least = INT64_MAX;
    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[2 * PATH_MAX], text[32];
        (void)snprintf(path, sizeof path, "%s%s/%s", root, group, setting);
        FILE *file = fopen(path, "re");
        int64_t limit = file && fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
        if (limit > 0) least = HMP_MIN(least, limit);
        if (file) (void)fclose(file);
    }
    return least;
}

static int64_t measure_memory(void) {
    int64_t least = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < (rlim_t)least) least = (int64_t)space.rlim_cur;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; groups && fgets(line, sizeof line, groups);) {
        char *group = strchrnul(line, '/');
        int64_t limit = INT64_MAX;
        if (strncmp(line, "0::", 3) == 0) limit = limit_of_group("/sys/fs/cgroup", group, "memory.max");
        if (strstr(line, ":memory:")) limit = limit_of_group("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
        least = HMP_MIN(least, limit);
    }
    if (groups) (void)fclose(groups);
    return least;
}

int64_t hmp_machine_memory(void) {
    static _Atomic int64_t bytes;
    if (bytes == 0) bytes = measure_memory();
    return bytes;
}

// Not getrusage, whose figure starts at the size of whatever launched the program.
int64_t hmp_peak_memory(void) {
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    int64_t kilobytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0) kilobytes = strtoll(line + strlen(key), NULL, 10);
    if (status) (void)fclose(status);
    return kilobytes * 1024;
}
