// A cursor over the text of a model file, which takes words, marks and numbers from it and knows its line.
#pragma once

#include "base/error.h"
#include "base/memory.h"

// A piece of the text, with no NUL at its end.
typedef struct {
    const char *text;
    int length;
    int32_t line;
} hmp_word;

// A whole file, with a NUL after it and none in it, and without its byte order mark.
bool hmp_read_text(const char *path, hmp_arena *arena, hmp_word *text, hmp_error *error);

// The two arguments of "%.*s", short enough for a message.
#define HMP_SHOWN(word) HMP_MIN((word).length, 80), (word).text

typedef struct {
    const char *marks;       // characters that end a word, and stand for themselves
    const char *separators;  // characters that count as white space
    const char *comments;    // characters that start a comment, which runs to the end of its line
    bool has_slash_comments; // as in C
} hmp_syntax;

// A copy of one of these is a place to come back to.
typedef struct {
    const char *at, *end;
    int32_t line;
} hmp_text_place;

typedef struct {
    const char *path;
    hmp_error *error;
    hmp_text_place place;
    unsigned char classes[256];
} hmp_tokens;

// The text must be followed by a NUL.
hmp_tokens hmp_tokens_start(const char *path, hmp_word text, const hmp_syntax *syntax, hmp_error *error);

// Passes over space and comments, and gives the character that follows: NUL at the end.
char hmp_peek(hmp_tokens *tokens);
bool hmp_at_end(hmp_tokens *tokens);
bool hmp_at_number(hmp_tokens *tokens);

// These take what they name if it comes next. Keywords match in either case.
bool hmp_accept(hmp_tokens *tokens, char mark);
bool hmp_accept_keyword(hmp_tokens *tokens, const char *keyword);

// These fail if something else comes next. `what` completes "expected ...".
bool hmp_expect(hmp_tokens *tokens, char mark);
bool hmp_take_word(hmp_tokens *tokens, const char *what, hmp_word *word); // bare, or in double quotes
// Like a word, but a bare one may hold spaces and marks: it runs to one of `stops`, a comment, or the end of its line.
bool hmp_take_phrase(hmp_tokens *tokens, const char *what, const char *stops, hmp_word *phrase);
bool hmp_take_count(hmp_tokens *tokens, const char *what, int64_t *count);
bool hmp_take_weight(hmp_tokens *tokens, double *weight); // finite and not negative

// Passes over words and marks, up to and including `mark`.
bool hmp_skip_past(hmp_tokens *tokens, char mark);

bool hmp_word_is(hmp_word word, const char *keyword);
hmp_word hmp_trimmed(hmp_word word);

// Says what was expected and what is there instead, and returns false.
bool hmp_unexpected(hmp_tokens *tokens, const char *what);

// For tokens, or anything else that has a `path` and an `error`.
#define HMP_REFUSE(source, line, ...) hmp_fail_at((source)->error, (source)->path, line, __VA_ARGS__)
