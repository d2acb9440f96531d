// One pass over the arcs in topological order and one back, in logarithms.

#include "run/sequences/lattice.h"

#include "base/rows.h"
#include "base/weights.h"
#include "graph/neighbours.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { FROM, TO, LABEL, POSTERIOR, PLACE };

typedef struct {
    double before, after; // the total weight of the paths from the start, and of those to the end
    double best;          // of the latter
    hmp_index best_arc, waiting;
} node;

// Each arc after all those into its first node. NULL if there is a cycle.
static hmp_index *order_arcs(const hmp_lattice *lattice, node *nodes, hmp_arena *arena, hmp_error *error) {
    const hmp_index count = lattice->arc_count;
    hmp_index *order = HMP_NEW(arena, hmp_index, count), *from = HMP_NEW(arena, hmp_index, count), ordered = 0;
    for (hmp_index a = 0; a < count; a++) {
        from[a] = lattice->arcs[a].from;
        nodes[lattice->arcs[a].to].waiting++;
    }
    const hmp_buckets leaving = hmp_bucket(from, count, lattice->nodes.count, arena);
    for (hmp_index a = 0; a < count; a++)
        if (nodes[from[a]].waiting == 0) order[ordered++] = a;
    for (hmp_index i = 0; i < ordered; i++) {
        const hmp_index to = lattice->arcs[order[i]].to;
        if (--nodes[to].waiting > 0) continue;
        for (hmp_index k = leaving.start[to]; k < leaving.start[to + 1]; k++) order[ordered++] = leaving.items[k];
    }
    for (hmp_index a = 0; a < count; a++)
        if (nodes[from[a]].waiting > 0)
            hmp_fail_at(error, lattice->path, lattice->arcs[a].line,
                        "this arc is on or after a cycle, which a lattice cannot have");
    return ordered == count ? order : NULL;
}

static void weigh_paths(const hmp_lattice *lattice, const hmp_index *order, node *nodes) {
    nodes[lattice->start].before = nodes[lattice->end].after = nodes[lattice->end].best = 0;
    for (hmp_index i = 0; i < lattice->arc_count; i++) {
        const hmp_arc *arc = &lattice->arcs[order[i]];
        nodes[arc->to].before = hmp_log_add(nodes[arc->to].before, nodes[arc->from].before + arc->log_weight);
    }
    for (hmp_index i = lattice->arc_count - 1; i >= 0; i--) {
        const hmp_arc *arc = &lattice->arcs[order[i]];
        node *from = &nodes[arc->from];
        const double best = arc->log_weight + nodes[arc->to].best;
        from->after = hmp_log_add(from->after, arc->log_weight + nodes[arc->to].after);
        if (best >= from->best) from->best_arc = order[i];
        from->best = fmax(from->best, best);
    }
}

// Numbers the best path's arcs from 1, and returns their labels with spaces between them.
static const char *trace_best(const hmp_lattice *lattice, const node *nodes, int64_t *place, hmp_arena *arena) {
    size_t length = 1;
    for (hmp_index a = 0; a < lattice->arc_count; a++) length += strlen(lattice->arcs[a].label) + 1;
    char *labels = HMP_ZEROED(arena, char, length), *end = labels;
    for (hmp_index at = lattice->start, taken = 0; at != lattice->end; at = lattice->arcs[nodes[at].best_arc].to) {
        const char *label = lattice->arcs[nodes[at].best_arc].label;
        place[nodes[at].best_arc] = ++taken;
        if (end > labels && *label) *end++ = ' ';
        end = stpcpy(end, label);
    }
    return labels;
}

static void write_result(const hmp_context *context, const hmp_lattice *lattice, const node *nodes, hmp_arena *arena) {
    const size_t count = (size_t)lattice->arc_count;
    const double total = nodes[lattice->start].after;
    hmp_table_form form = {
        "arcs",
        {{"from", HMP_COLUMN_TEXT, .description = "node"},
         {"to", HMP_COLUMN_TEXT, .description = "node"},
         {"label", HMP_COLUMN_TEXT, .description = "what the arc reads"},
         {"posterior", HMP_COLUMN_REAL, "1", "the derivative of log_evidence by the arc's log weight"},
         {"best", HMP_COLUMN_INTEGER, .description = "its place on the best path, from 1; or 0"}}};
    const hmp_rows rows = hmp_new_rows(&form, count, arena);
    for (size_t a = 0; a < count; a++) {
        const hmp_arc *arc = &lattice->arcs[a];
        rows.cells[FROM].text[a] = hmp_name(&lattice->nodes, arc->from);
        rows.cells[TO].text[a] = hmp_name(&lattice->nodes, arc->to);
        rows.cells[LABEL].text[a] = arc->label;
        rows.cells[POSTERIOR].real[a] =
            fmin(exp(nodes[arc->from].before + arc->log_weight + nodes[arc->to].after - total), 1);
        rows.cells[PLACE].integer[a] = 0;
    }
    for (int c = FROM; c <= LABEL; c++) form.columns[c].width = hmp_text_width(rows.cells[c].text, count);
    hmp_fact_text(context->run, "best_path", trace_best(lattice, nodes, rows.cells[PLACE].integer, arena));
    hmp_fact_text(context->run, "exact", "true");
    hmp_fact_real(context->run, "log_evidence", total);
    hmp_fact_real(context->run, "log_map", nodes[lattice->start].best);
    hmp_declare_form(context->sink, &form, (int64_t)count);
    if (context->team->rank == 0) hmp_write_rows(context->sink, &rows, 0, count);
}

bool hmp_solve_lattice(const hmp_context *context, const hmp_lattice *lattice, hmp_error *error) {
    hmp_arena arena = {0};
    hmp_enter(context->monitor, HMP_SOLVING);
    node *nodes = HMP_NEW(&arena, node, lattice->nodes.count);
    for (hmp_index n = 0; n < lattice->nodes.count; n++) nodes[n] = (node){-INFINITY, -INFINITY, -INFINITY};
    const hmp_index *order = order_arcs(lattice, nodes, &arena, error);
    if (order) weigh_paths(lattice, order, nodes);
    if (nodes[lattice->start].after > -INFINITY)
        write_result(context, lattice, nodes, &arena);
    else
        hmp_fail(error, HMP_IMPOSSIBLE, "%s: no path with any weight leads from '%s' to '%s'", lattice->path,
                 hmp_name(&lattice->nodes, lattice->start), hmp_name(&lattice->nodes, lattice->end));
    hmp_arena_free(&arena);
    return error->status == HMP_OK;
}
