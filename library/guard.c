// When memory runs out, the handler jumps back over the engine's frames, and so over the owners of its memory. That is
// found again in a ledger, which the linker's --wrap puts between base/memory and the allocator.

#include "guard.h"

#include "base/memory.h"

#include <setjmp.h>

typedef struct guard {
    jmp_buf start;
    struct guard *outer; // a log density may itself use the library
    bool keeps_ledger;
    HMP_LIST(void *) ledger;
    size_t bytes_wanted;
} guard;

static _Thread_local guard *current;

void *real_aligned_alloc(size_t alignment, size_t bytes) __asm__("__real_aligned_alloc");
void *real_realloc(void *block, size_t bytes) __asm__("__real_realloc");
void real_free(void *block) __asm__("__real_free");
void *noted_aligned_alloc(size_t alignment, size_t bytes) __asm__("__wrap_aligned_alloc");
void *noted_realloc(void *block, size_t bytes) __asm__("__wrap_realloc");
void noted_free(void *block) __asm__("__wrap_free");

static bool has_room_to_note(void) {
    if (!current || !current->keeps_ledger || current->ledger.count < current->ledger.capacity) return true;
    const size_t capacity = 2 * current->ledger.capacity + 256;
    void **items = real_realloc(current->ledger.items, capacity * sizeof *items);
    if (!items) return false;
    current->ledger.items = items;
    current->ledger.capacity = capacity;
    return true;
}

static void *note(void *block) {
    if (block && current && current->keeps_ledger) current->ledger.items[current->ledger.count++] = block;
    return block;
}

// The newest are the likeliest to go.
static void strike_off(const void *block) {
    for (size_t i = block && current ? current->ledger.count : 0; i-- > 0;) {
        if (current->ledger.items[i] != block) continue;
        current->ledger.items[i] = current->ledger.items[--current->ledger.count];
        return;
    }
}

void *noted_aligned_alloc(size_t alignment, size_t bytes) {
    return has_room_to_note() ? note(real_aligned_alloc(alignment, bytes)) : NULL;
}

void *noted_realloc(void *block, size_t bytes) {
    void *moved = has_room_to_note() ? real_realloc(block, bytes) : NULL;
    if (moved) strike_off(block);
    return note(moved);
}

void noted_free(void *block) {
    strike_off(block);
    real_free(block);
}

static void abandon(size_t bytes_wanted) {
    current->bytes_wanted = bytes_wanted;
    longjmp(current->start, 1);
}

__attribute__((constructor)) static void take_over_failures(void) { hmp_on_out_of_memory(abandon); }

// A function of its own, since a jump may undo changes to the locals of the one that called setjmp.
__attribute__((noinline)) static bool attempt(guard *self, hmp_guarded_work work) {
    if (setjmp(self->start)) return false;
    work.run(work.state);
    return true;
}

bool hmp_guard(hmp_guarded_work work, hmp_error *error) {
    guard self = {.outer = current, .keeps_ledger = work.frees};
    current = &self;
    const bool is_done = attempt(&self, work);
    current = self.outer;
    for (size_t i = 0; !is_done && i < self.ledger.count; i++) real_free(self.ledger.items[i]);
    real_free(self.ledger.items);
    if (is_done) return true;
    error->status = HMP_OK;
    return hmp_fail(error, HMP_FAILED, "out of memory: %.3g MB more were needed", (double)self.bytes_wanted / 1e6);
}
