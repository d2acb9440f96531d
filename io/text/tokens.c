// Words, marks and numbers from the text of a model file.

#include "io/text/tokens.h"

#include "io/files/stream.h"
#include "io/text/field.h"
#include "io/text/limits.h"
#include "io/text/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { LETTER, SPACE, LINE_END, MARK, COMMENT, SLASH, WIDE };

static const char no_break_space[] = "\u00a0"; // as in text that was copied from a web page

bool hmp_read_text(const char *path, hmp_arena *arena, hmp_word *text, hmp_error *error) {
    char *bytes = NULL;
    size_t length = 0;
    if (!hmp_read_whole(path, hmp_text_limit(), arena, &bytes, &length, error)) return false;
    int mark = strncmp(bytes, "\ufeff", 3) == 0 ? 3 : 0;
    *text = (hmp_word){bytes + mark, (int)length - mark, 1};
    return strlen(bytes) == length ||
           hmp_fail(error, HMP_BAD_INPUT, "%s holds NUL bytes, so it is binary or UTF-16; save it as UTF-8", path);
}

static void classify(hmp_tokens *tokens, const char *characters, unsigned char class) {
    for (; characters && *characters; characters++) tokens->classes[(unsigned char)*characters] = class;
}

hmp_tokens hmp_tokens_start(const char *path, hmp_word text, const hmp_syntax *syntax, hmp_error *error) {
    hmp_tokens tokens = {path, error, {text.text, text.text + text.length, text.line}, {['\0'] = MARK, ['"'] = MARK}};
    classify(&tokens, " \t\v\f\x1a", SPACE);
    classify(&tokens, "\r\n", LINE_END);
    classify(&tokens, syntax->separators, SPACE);
    classify(&tokens, syntax->marks, MARK);
    classify(&tokens, syntax->comments, COMMENT);
    tokens.classes[(unsigned char)*no_break_space] = WIDE;
    if (syntax->has_slash_comments) tokens.classes['/'] = SLASH;
    return tokens;
}

// Two of the classes depend on the byte that follows.
static int class_at(const hmp_tokens *tokens, const char *at) {
    int class = tokens->classes[(unsigned char)*at];
    if (class < SLASH) return class;
    if (class == WIDE) return at[1] == no_break_space[1] ? SPACE : LETTER;
    return at[1] == '/' || at[1] == '*' ? COMMENT : LETTER;
}

static void advance(hmp_text_place *place, const char *to) {
    for (; place->at < to; place->at++)
        place->line += *place->at == '\n' || (*place->at == '\r' && place->at[1] != '\n');
}

// NULL if the comment is never closed.
static const char *comment_end(const hmp_text_place *place) {
    const char *at = place->at;
    if (at[0] != '/' || at[1] != '*') return at + strcspn(at, "\r\n");
    const char *close = strstr(at + 2, "*/");
    return close ? close + 2 : NULL;
}

char hmp_peek(hmp_tokens *tokens) {
    for (hmp_text_place *place = &tokens->place;;) {
        int class = class_at(tokens, place->at);
        if (class == LETTER || class == MARK) return *place->at;
        const char *next = class == COMMENT ? comment_end(place) : place->at + 1 + (*place->at == *no_break_space);
        if (!next) return *place->at;
        advance(place, next);
    }
}

bool hmp_at_end(hmp_tokens *tokens) { return !hmp_peek(tokens) && tokens->place.at == tokens->place.end; }

bool hmp_at_number(hmp_tokens *tokens) {
    char next = hmp_peek(tokens);
    return (next >= '0' && next <= '9') || next == '.' || next == '-' || next == '+';
}

static hmp_word next_bare_word(hmp_tokens *tokens) {
    hmp_peek(tokens);
    const char *start = tokens->place.at, *end = start;
    while (class_at(tokens, end) == LETTER) end++;
    return (hmp_word){start, (int)(end - start), tokens->place.line};
}

bool hmp_accept(hmp_tokens *tokens, char mark) {
    bool is_there = hmp_peek(tokens) == mark;
    tokens->place.at += is_there;
    return is_there;
}

bool hmp_accept_keyword(hmp_tokens *tokens, const char *keyword) {
    hmp_word word = next_bare_word(tokens);
    if (!hmp_word_is(word, keyword)) return false;
    tokens->place.at += word.length;
    return true;
}

bool hmp_expect(hmp_tokens *tokens, char mark) {
    return hmp_accept(tokens, mark) || hmp_unexpected(tokens, (char[]){'\'', mark, '\'', '\0'});
}

static bool take_quoted(hmp_tokens *tokens, hmp_word *word) {
    hmp_text_place *place = &tokens->place;
    const char *start = place->at + 1, *end = start;
    while (*end && *end != '"') end += end[0] == '\\' && end[1] ? 2 : 1;
    if (!*end) return HMP_REFUSE(tokens, place->line, "a quotation mark is never closed");
    *word = (hmp_word){start, (int)(end - start), place->line};
    advance(place, end + 1);
    return true;
}

bool hmp_take_word(hmp_tokens *tokens, const char *what, hmp_word *word) {
    *word = next_bare_word(tokens);
    if (*word->text == '"') return take_quoted(tokens, word);
    tokens->place.at += word->length;
    return word->length || hmp_unexpected(tokens, what);
}

bool hmp_take_phrase(hmp_tokens *tokens, const char *what, const char *stops, hmp_word *phrase) {
    if (hmp_peek(tokens) == '"') return take_quoted(tokens, phrase);
    const char *start = tokens->place.at, *end = start;
    for (const char *at = start; !strchr(stops, *at); at++) {
        int class = class_at(tokens, at);
        if (class == LINE_END || class == COMMENT || (class == SPACE && strchr(stops, ' '))) break;
        if (class != SPACE) end = at + 1;
        at += class == SPACE && *at == *no_break_space;
    }
    *phrase = (hmp_word){start, (int)(end - start), tokens->place.line};
    tokens->place.at = end;
    return phrase->length || hmp_unexpected(tokens, what);
}

bool hmp_take_count(hmp_tokens *tokens, const char *what, int64_t *count) {
    hmp_word word = next_bare_word(tokens);
    *count = 0;
    for (int i = 0; i < word.length; i++) {
        if (!isdigit((unsigned char)word.text[i])) return hmp_unexpected(tokens, what);
        if (__builtin_mul_overflow(*count, 10, count) || __builtin_add_overflow(*count, word.text[i] - '0', count))
            return HMP_REFUSE(tokens, word.line, "%.*s is too large for %s", HMP_SHOWN(word), what);
    }
    tokens->place.at += word.length;
    return word.length || hmp_unexpected(tokens, what);
}

static bool is_written_as_zero(const char *number) {
    char next = number[strspn(number, "-0.")];
    return next < '1' || next > '9';
}

bool hmp_take_weight(hmp_tokens *tokens, double *weight) {
    bool has_plus = hmp_peek(tokens) == '+';
    const char *start = tokens->place.at + has_plus, *end = hmp_scan_real(start, tokens->place.end, weight);
    if (end == start || class_at(tokens, end) == LETTER || isnan(*weight)) return hmp_unexpected(tokens, "a number");
    if (*weight < 0 || isinf(*weight) || (*weight == 0 && !is_written_as_zero(start))) {
        hmp_word word = next_bare_word(tokens);
        return HMP_REFUSE(tokens, word.line, "the entry %.*s is %s", HMP_SHOWN(word),
                          *weight < 0 ? "negative" : "beyond the range of a double");
    }
    *weight = fabs(*weight);
    tokens->place.at = end;
    return true;
}

bool hmp_skip_past(hmp_tokens *tokens, char mark) {
    for (hmp_word word; !hmp_accept(tokens, mark);) {
        char next = *tokens->place.at;
        if (!next || class_at(tokens, tokens->place.at) == COMMENT) return hmp_expect(tokens, mark);
        if (next != '"') tokens->place.at++;
        if (next == '"' && !take_quoted(tokens, &word)) return false;
    }
    return true;
}

bool hmp_word_is(hmp_word word, const char *keyword) {
    return hmp_field_is((hmp_field){word.text, word.text + word.length}, keyword);
}

hmp_word hmp_trimmed(hmp_word word) {
    for (; word.length && isspace((unsigned char)*word.text); word.length--) word.text++;
    while (word.length && isspace((unsigned char)word.text[word.length - 1])) word.length--;
    return word;
}

bool hmp_unexpected(hmp_tokens *tokens, const char *what) {
    hmp_word found = next_bare_word(tokens);
    const char *cause = NULL;
    if (!*found.text) cause = hmp_at_end(tokens) ? "the text ends" : "there is a NUL byte";
    if (class_at(tokens, found.text) == COMMENT) cause = "there is a comment that is never closed";
    if (cause) return HMP_REFUSE(tokens, found.line, "expected %s, but %s", what, cause);
    found.length = HMP_MAX(found.length, 1);
    return HMP_REFUSE(tokens, found.line, "expected %s, but found '%.*s'", what, HMP_SHOWN(found));
}
