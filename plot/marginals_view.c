// The view of a network: a bar for each variable, divided among its states. Of too many variables it shows the least
// certain, under a count of them all by how certain they are.

#include "io/results/result_text.h"
#include "plot/view.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_HEIGHT = 15, TALLEST_ROW = 34, CERTAINTY_BINS = 50, MOST_STATES = 2000 };
enum { LEGEND_ROOM = 14 }; // which the bars take, since they have no legend
enum { VARIABLE, STATE, PROBABILITY };

typedef struct {
    int64_t first_row, rows;
    double certainty; // the probability of its likeliest state
} variable;

typedef struct {
    hmp_figure *figure;
    const hmp_table *table;
    bool has_probabilities;
    HMP_LIST(char) name; // of the variable being read
    variable current, *shown;
    int shown_count, room, most_certain;
    int64_t count, by_certainty[CERTAINTY_BINS];
    hmp_arena scratch;
} census;

static void end_variable(census *self) {
    if (self->current.rows == 0 || !hmp_is_wanted(self->figure, self->name.items)) return;
    self->count++;
    self->by_certainty[(int)fmin(self->current.certainty * CERTAINTY_BINS, CERTAINTY_BINS - 1)]++;
    if (self->shown_count < self->room)
        self->shown[self->shown_count++] = self->current;
    else if (self->current.certainty < self->shown[self->most_certain].certainty)
        self->shown[self->most_certain] = self->current;
    else
        return;
    for (int i = 0; i < self->shown_count; i++)
        if (self->shown[i].certainty > self->shown[self->most_certain].certainty) self->most_certain = i;
}

// A variable's rows follow each other.
static bool take_rows(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    census *self = context;
    hmp_text_cells cells = {self->table};
    hmp_arena_reset(&self->scratch);
    if (!hmp_read_cells(self->figure->subject.result, rows, &cells, &self->scratch, error)) return false;
    for (size_t row = 0; row < rows.count && wanted[row]; row++) {
        char number[HMP_CELL_SIZE + 1];
        const char *name = hmp_spell_cell(number, &cells, VARIABLE, row);
        if (self->current.rows == 0 || strcmp(name, self->name.items) != 0) {
            end_variable(self);
            self->current = (variable){rows.first + (int64_t)row};
            HMP_RESERVE(self->name, strlen(name) + 1);
            memcpy(self->name.items, name, strlen(name) + 1);
        }
        self->current.rows++;
        double probability = self->has_probabilities ? ((const double *)cells.values[PROBABILITY])[row] : 1;
        self->current.certainty = fmax(self->current.certainty, probability);
    }
    return true;
}

static void draw_variable(census *self, variable shown, hmp_area box, double name_room) {
    hmp_figure *figure = self->figure;
    const char *table = self->table->name;
    double middle = (box.top + box.bottom) / 2, width = box.right - box.left;
    hmp_write(figure->canvas, (hmp_point){box.left - 8, middle}, (hmp_lettering){11, HMP_BLACK, 1, name_room},
              hmp_text_at(figure, table, "variable", shown.first_row));
    for (int64_t state = 0; state < HMP_MIN(shown.rows, MOST_STATES); state++) {
        int64_t row = shown.first_row + state;
        double probability = self->has_probabilities ? strtod(hmp_text_at(figure, table, "probability", row), NULL) : 1;
        if (state > 0) box.left = box.right;
        box.right = box.left + width * probability;
        hmp_add_box(figure->canvas, box);
        hmp_fill(figure->canvas, (hmp_ink){hmp_hue(state), 0.4});
        if (box.right - box.left < 28) continue;
        double room = box.right - box.left - 6;
        bool has_number = self->has_probabilities && room > 75;
        hmp_point at = {box.left + 4, middle};
        at.x += 5 + hmp_write(figure->canvas, at, (hmp_lettering){10, HMP_BLACK, .room = room - (has_number ? 42 : 0)},
                              hmp_text_at(figure, table, "state", row));
        if (has_number)
            hmp_write(figure->canvas, at, (hmp_lettering){10, HMP_BLACK},
                      hmp_format(&figure->arena, "(%.3f)", probability));
    }
}

static void draw_certainties(census *self, hmp_area box) {
    hmp_range counts = {0, 1};
    for (int i = 0; i < CERTAINTY_BINS; i++) hmp_widen(&counts, 1.05 * (double)self->by_certainty[i]);
    hmp_panel panel = {self->figure->canvas,
                       box,
                       {{0, 1}, "probability of the likeliest state"},
                       {counts, "variables", HMP_WHOLE_AXIS}};
    hmp_open_panel(&panel);
    for (int i = 0; i < CERTAINTY_BINS; i++)
        hmp_add_bar(&panel, (hmp_range){(i + 0.05) / CERTAINTY_BINS, (i + 0.95) / CERTAINTY_BINS},
                    (double)self->by_certainty[i]);
    hmp_fill(panel.canvas, hmp_solid(hmp_hue(0)));
    hmp_clip(panel.canvas, NULL);
}

static int compare_certainties(const void *left, const void *right) {
    const variable *a = left, *b = right;
    return a->certainty != b->certainty ? HMP_COMPARE(a->certainty, b->certainty)
                                        : HMP_COMPARE(a->first_row, b->first_row);
}

static void draw_census(census *self) {
    hmp_figure *figure = self->figure;
    const double name_room = 140;
    hmp_area box = {name_room + 16, figure->body.top - LEGEND_ROOM, figure->body.right, figure->body.bottom};
    const char *title =
        hmp_format(&figure->arena, "%s of %s", self->has_probabilities ? "Marginals" : "Most probable assignment",
                   hmp_counted(figure, self->count, "variable"));
    if (self->count > self->shown_count) {
        qsort(self->shown, (size_t)self->shown_count, sizeof *self->shown, compare_certainties);
        if (self->has_probabilities) {
            hmp_area top = hmp_stacked(box, 0, 4);
            draw_certainties(self, top);
            box.top = top.bottom + 50;
        }
        self->shown_count = HMP_MIN(self->shown_count, (int)((box.bottom - box.top) / ROW_HEIGHT));
        title =
            hmp_format(&figure->arena, self->has_probabilities ? "%s, and the %d least certain" : "%s: the first %d",
                       title, self->shown_count);
    }
    double pitch = fmin((box.bottom - box.top) / self->shown_count, TALLEST_ROW);
    box.bottom = box.top + pitch * self->shown_count;
    if (self->has_probabilities) hmp_open_panel(&(hmp_panel){figure->canvas, box, {{0, 1}, "probability"}, {{0, 1}}});
    hmp_clip(figure->canvas, NULL);
    for (int i = 0; i < self->shown_count; i++)
        draw_variable(self, self->shown[i],
                      (hmp_area){box.left, box.top + (i + 0.07) * pitch, box.right, box.top + (i + 0.93) * pitch},
                      name_room);
    hmp_write_title(figure, title);
}

static const hmp_table *table_of(const hmp_result *result) {
    const hmp_table *table = hmp_find_table(result, "marginals");
    return table ? table : hmp_find_table(result, "assignment");
}

static void draw(hmp_figure *figure) {
    census self = {figure, table_of(figure->subject.result)};
    self.has_probabilities =
        self.table->column_count > PROBABILITY && self.table->columns[PROBABILITY].type == HMP_COLUMN_REAL;
    self.room = (int)((figure->body.bottom - figure->body.top + LEGEND_ROOM) / ROW_HEIGHT);
    self.shown = HMP_NEW(&figure->arena, variable, self.room);
    if (hmp_visit_rows(figure->subject.result, &(hmp_selection){self.table}, take_rows, &self, figure->error)) {
        end_variable(&self);
        hmp_check_wanted(figure, self.count);
    }
    if (figure->error->status == HMP_OK) draw_census(&self);
    free(self.name.items);
    hmp_arena_free(&self.scratch);
}

static bool fits(hmp_result *result) {
    const hmp_table *table = table_of(result);
    return table && table->rows > 0 && table->column_count > STATE &&
           strcmp(table->columns[VARIABLE].name, "variable") == 0;
}

const hmp_view hmp_marginals_view = {
    .name = "marginals",
    .caption =
        "Each bar is a variable. Marginals divide it among the states by their probabilities, given the evidence; "
        "an assignment gives it all to one.",
    .needs = "discrete variables with no steps",
    .fits = fits,
    .draw = draw,
};
