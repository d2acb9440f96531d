// A few bytes of text in a register. Cells are too short for a call of memchr or memcmp to pay.
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HMP_EACH_BYTE(byte) (UINT64_MAX / 0xff * (unsigned char)(byte))

// The first byte is the lowest.
static inline uint64_t hmp_load_bytes(const char *text, size_t count) {
    uint64_t word = 0;
    memcpy(&word, text, count);
    return le64toh(word);
}

// The top bit of each byte that is `wanted`.
static inline uint64_t hmp_bytes_equal(uint64_t word, char wanted) {
    const uint64_t low_bits = HMP_EACH_BYTE(0x7f), difference = word ^ HMP_EACH_BYTE(wanted);
    return ~(((difference & low_bits) + low_bits) | difference | low_bits);
}

// From 1 to 8 bytes, with zeros before them. The loads overlap, so none goes outside the text.
static inline uint64_t hmp_pack_word(const char *text, size_t length) {
    const size_t gap = 64 - 8 * length;
    if (length >= 4) return hmp_load_bytes(text, 4) << gap | hmp_load_bytes(text + length - 4, 4) << 32;
    return (hmp_load_bytes(text, 1) | hmp_load_bytes(text + length / 2, 1) << 8 * (length / 2)) << gap |
           hmp_load_bytes(text + length - 1, 1) << 56;
}

// The last eight bytes of a text that holds no NUL, and those before them.
typedef struct {
    uint64_t head, tail;
} hmp_packed_text;

// False if the text is empty, or has over 16 bytes.
static inline bool hmp_pack_text(const char *text, const char *end, hmp_packed_text *packed) {
    const size_t length = (size_t)(end - text);
    if (length == 0 || length > 16) return false;
    *packed = length <= 8
                  ? (hmp_packed_text){0, hmp_pack_word(text, length)}
                  : (hmp_packed_text){hmp_load_bytes(text, 8) << (128 - 8 * length), hmp_load_bytes(end - 8, 8)};
    return true;
}
