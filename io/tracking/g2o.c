// Reads a g2o file line by line, and then numbers its vertices by their ids.

#include "io/tracking/g2o.h"

#include "base/dense.h"
#include "base/names.h"
#include "io/files/file_names.h"
#include "io/text/number.h"
#include "io/text/tokens.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SIZE = HMP_POSE_SIZE };

typedef struct {
    hmp_vertex vertex;
    hmp_index number;                    // in the order of first mention
    int32_t typed, declared, first_seen; // the lines that showed its type, gave its guess and named it; or 0
} mention;

typedef struct {
    hmp_tokens tokens;
    int32_t line; // of the record at hand
    hmp_names ids;
    HMP_LIST(mention) mentions;
    HMP_LIST(hmp_index) ends;
    HMP_LIST(hmp_pose_edge) edges;
} reader;

bool hmp_is_g2o(const char *path) { return hmp_has_ending_unpacked(path, (const char *[]){".g2o", NULL}); }

static bool line_has_more(reader *r) { return !hmp_at_end(&r->tokens) && r->tokens.place.line == r->line; }

static bool expect_more(reader *r) {
    return line_has_more(r) || HMP_REFUSE(&r->tokens, r->line, "the line ends before all of its numbers");
}

static bool take_reals(reader *r, double *values, int count) {
    for (int i = 0; i < count; i++) {
        hmp_word word;
        if (!expect_more(r) || !hmp_take_word(&r->tokens, "a number", &word)) return false;
        const char *end = word.text + word.length;
        if (word.length == 0 || hmp_scan_real(word.text, end, &values[i]) != end || !isfinite(values[i]))
            return HMP_REFUSE(&r->tokens, r->line, "expected a finite number, but found '%.*s'", HMP_SHOWN(word));
    }
    return true;
}

// `size` is what the line takes the vertex to have, or 0 if it does not say. Valid until the next is taken.
static mention *take_vertex(reader *r, int size) {
    int64_t id = 0;
    if (!expect_more(r) || !hmp_take_count(&r->tokens, "the id of a vertex", &id)) return NULL;
    hmp_index number = hmp_names_add(&r->ids, &id, sizeof id);
    if ((size_t)number == r->mentions.count) HMP_PUSH(r->mentions, (mention){{id}, number, .first_seen = r->line});
    mention *found = &r->mentions.items[number];
    if (size == 0) return found;
    if (found->typed && found->vertex.is_landmark != (size < SIZE)) {
        HMP_REFUSE(&r->tokens, r->line, "vertex %" PRId64 " is a %s on line %d, but not here", id,
                   size < SIZE ? "pose" : "landmark", found->typed);
        return NULL;
    }
    found->vertex.is_landmark = size < SIZE;
    found->typed = r->line;
    return found;
}

static bool read_vertex(reader *r, int size) {
    double guess[SIZE] = {0};
    mention *found = take_vertex(r, size);
    if (!found || !take_reals(r, guess, size)) return false;
    if (found->declared)
        return HMP_REFUSE(&r->tokens, r->line, "vertex %" PRId64 " is already on line %d", found->vertex.id,
                          found->declared);
    found->declared = r->line;
    found->vertex.guess = hmp_pose_at(guess);
    return true;
}

static bool read_edge(reader *r, int size) {
    for (int end = 0; end < 2; end++) {
        const mention *found = take_vertex(r, end ? size : SIZE);
        if (!found) return false;
        if (end && found->number == r->ends.items[r->ends.count - 1])
            return HMP_REFUSE(&r->tokens, r->line, "the edge joins vertex %" PRId64 " to itself", found->vertex.id);
        HMP_PUSH(r->ends, found->number);
    }
    double measured[SIZE] = {0};
    hmp_pose_edge edge = {.line = r->line};
    if (!take_reals(r, measured, size)) return false;
    for (int i = 0; i < size; i++) {
        if (!take_reals(r, &edge.root[i * SIZE + i], size - i)) return false;
        for (int j = i + 1; j < size; j++) edge.root[j * SIZE + i] = edge.root[i * SIZE + j];
    }
    if (!hmp_cholesky(edge.root, SIZE))
        return HMP_REFUSE(&r->tokens, r->line,
                          "the information matrix is not positive; give its upper triangle, row by row");
    edge.measured = hmp_pose_at(measured);
    HMP_PUSH(r->edges, edge);
    return true;
}

static bool read_fixed(reader *r, int size) {
    do {
        mention *found = take_vertex(r, size);
        if (!found) return false;
        found->vertex.is_fixed = true;
    } while (line_has_more(r));
    return true;
}

static bool read_line(reader *r) {
    static const struct {
        const char *tag;
        bool (*read)(reader *r, int size);
        int size;
    } records[] = {{"EDGE_SE2", read_edge, SIZE},
                   {"VERTEX_SE2", read_vertex, SIZE},
                   {"EDGE_SE2_XY", read_edge, 2},
                   {"VERTEX_XY", read_vertex, 2},
                   {"FIX", read_fixed, 0}};
    r->line = r->tokens.place.line;
    for (size_t i = 0; i < HMP_COUNT(records); i++)
        if (hmp_accept_keyword(&r->tokens, records[i].tag))
            return records[i].read(r, records[i].size) &&
                   (!line_has_more(r) || hmp_unexpected(&r->tokens, "the end of the line"));
    return hmp_unexpected(&r->tokens, "a record of a 2-D graph (VERTEX_SE2, EDGE_SE2, VERTEX_XY, EDGE_SE2_XY or FIX)");
}

static int compare_ids(const void *a, const void *b) {
    return HMP_COMPARE(((const mention *)a)->vertex.id, ((const mention *)b)->vertex.id);
}

static bool finish(reader *r, hmp_arena *arena, hmp_pose_graph *graph) {
    const char *path = r->tokens.path;
    if (r->edges.count == 0) return hmp_fail(r->tokens.error, HMP_BAD_INPUT, "%s has no edges", path);
    qsort(r->mentions.items, r->mentions.count, sizeof(mention), compare_ids);
    *graph = (hmp_pose_graph){path,
                              (hmp_index)r->mentions.count,
                              (hmp_index)r->edges.count,
                              HMP_NEW(arena, hmp_vertex, r->mentions.count),
                              HMP_NEW(arena, hmp_index, r->ends.count),
                              hmp_copy(arena, r->edges.items, r->edges.count, sizeof(hmp_pose_edge))};
    hmp_index *place = HMP_NEW(arena, hmp_index, graph->vertex_count);
    for (hmp_index v = 0; v < graph->vertex_count; v++) {
        const mention *found = &r->mentions.items[v];
        if (found->vertex.is_fixed && !found->declared)
            return HMP_REFUSE(&r->tokens, found->first_seen, "vertex %" PRId64 " is fixed, but no line says where",
                              found->vertex.id);
        graph->vertices[v] = found->vertex;
        place[found->number] = v;
    }
    for (size_t i = 0; i < r->ends.count; i++) graph->ends[i] = place[r->ends.items[i]];
    return true;
}

bool hmp_read_g2o(const char *path, hmp_arena *arena, hmp_pose_graph *graph, hmp_error *error) {
    hmp_word text;
    if (!hmp_read_text(path, arena, &text, error)) return false;
    reader r = {hmp_tokens_start(path, text, &(hmp_syntax){.comments = "#"}, error)};
    bool good = true;
    while (good && !hmp_at_end(&r.tokens)) good = read_line(&r);
    good = good && finish(&r, arena, graph);
    hmp_names_free(&r.ids);
    free(r.mentions.items);
    free(r.ends.items);
    free(r.edges.items);
    return good;
}
