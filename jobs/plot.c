// hmp plot: a picture of a result, or a report with all of its pictures.

#include "extract.h"
#include "io/files/file_names.h"
#include "io/text/number.h"
#include "plot/report.h"
#include "plot/view.h"

#include <string.h>
#include <strings.h>

enum { LEAST_WIDTH = 600, LEAST_HEIGHT = 400, MOST_PIXELS = 6000 };

typedef struct {
    hmp_subject subject;
    const hmp_view *view;
    hmp_image_format format;
    bool is_report;
} request;

static bool parse_view(const char *text, void *value) {
    const hmp_view *const *view = hmp_views;
    while (*view && strcasecmp(text, (*view)->name) != 0) view++;
    *(const hmp_view **)value = *view;
    return *view != NULL;
}

// Just `count` finite numbers, with `separator` between them.
static bool scan_numbers(const char *text, char separator, double *numbers, int count) {
    for (int i = 0; i < count; i++) {
        text += strspn(text, " ");
        const char *end = hmp_scan_real(text, text + strlen(text), &numbers[i]);
        if (end == text || !isfinite(numbers[i]) || *end != (i + 1 < count ? separator : '\0')) return false;
        text = end + 1;
    }
    return true;
}

static bool parse_size(const char *text, void *value) {
    double pixels[2];
    if (!scan_numbers(text, 'x', pixels, 2)) return false;
    *(hmp_point *)value = (hmp_point){pixels[0] / HMP_PIXELS_PER_POINT, pixels[1] / HMP_PIXELS_PER_POINT};
    return pixels[0] >= LEAST_WIDTH && pixels[1] >= LEAST_HEIGHT && fmax(pixels[0], pixels[1]) <= MOST_PIXELS;
}

static bool parse_region(const char *text, void *value) {
    double corners[4];
    if (!scan_numbers(text, ',', corners, 4)) return false;
    hmp_range *region = value;
    for (int axis = 0; axis < 2; axis++) region[axis] = (hmp_range){corners[axis], corners[axis + 2]};
    return hmp_span(region[0]) > 0 && hmp_span(region[1]) > 0;
}
_Static_assert(2 * sizeof(hmp_range) <= sizeof(hmp_any_value), "a region fits where options are checked");

static const hmp_value_type view_value = {"tracks, agent, modes, queries, series, marginals, convergence or parts",
                                          parse_view};
static const hmp_value_type size_value = {"a width and a height from 600x400 to 6000x6000", parse_size};
static const hmp_value_type region_value = {"the lower left corner and then the upper right, as in 0,0,40,30",
                                            parse_region};

static bool write_stream(void *context, FILE *stream, hmp_error *error) {
    const request *self = context;
    if (self->is_report) return hmp_write_report(&self->subject, stream, error);
    return hmp_draw_view(self->view ? self->view : hmp_choose_view(&self->subject), &self->subject, self->format,
                         stream, error);
}

static bool ends_in(const char *path, const char *ending) {
    return hmp_has_ending(path, (const char *[]){ending, NULL});
}

static bool choose_format(const char *path, request *self, hmp_error *error) {
    self->format = ends_in(path, ".png") ? HMP_PNG : HMP_SVG;
    self->is_report = ends_in(path, ".html") || ends_in(path, ".htm");
    if (self->is_report && self->view)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: a report has every view; for --view, write a .png or .svg", path);
    return self->is_report || ends_in(path, ".png") || ends_in(path, ".svg") ||
           hmp_fail(error, HMP_BAD_INPUT, "%s: the output's name must end in .png, .svg or .html", path);
}

static bool choose_rows(const hmp_call *call, hmp_subject *subject, hmp_error *error) {
    hmp_selection *selection = &subject->selection;
    selection->table = hmp_find_table(subject->result, "tracks");
    if (!hmp_choose_rows(call, selection, error)) return false;
    return selection->table || (!selection->agent && !selection->timed) ||
           hmp_fail(error, HMP_BAD_INPUT, "%s: --agent, --from and --to are for tracks, and the result has none",
                    subject->result->path);
}

static bool run(const hmp_call *call, hmp_error *error) {
    request self = {.subject.size = {1000, 700}};
    hmp_subject *subject = &self.subject;
    hmp_option_given(call, "view", (void *)&self.view);
    hmp_option_given(call, "size", &subject->size);
    hmp_option_given(call, "variables", (void *)&subject->variables);
    subject->has_region = hmp_option_given(call, "region", subject->region);
    const char *path = hmp_format(call->arena, "%s.png", hmp_file_stem(call->operands[0], call->arena));
    bool is_named = hmp_option_given(call, "output", (void *)&path);
    if (!choose_format(path, &self, error)) return false;
    subject->result = hmp_result_open(call->operands[0], error);
    if (!subject->result) return false;
    bool done =
        choose_rows(call, subject, error) && hmp_write_extract(subject->result, path, write_stream, &self, error);
    if (done && !is_named) hmp_note(call->monitor, "wrote %s", path);
    hmp_result_close(subject->result);
    return done;
}

static const hmp_option options[] = {
    {"output", "FILE", &hmp_text_value, "a .png or .svg, or a report in .html (default: RESULT.png, in this folder)",
     'o'},
    {"view", "NAME", &view_value, "what to draw (default: what suits the result)"},
    {"region", "X1,Y1,X2,Y2", &region_value, "the part of the map to show; degrees, if the tracks are geographic"},
    {"variables", "VAR,...", &hmp_text_value, "only these variables of a network or a model"},
    {"size", "WxH", &size_value, "in pixels (default: 1500x1050)"},
    {0},
};

const hmp_command hmp_plot_command = {
    .name = "plot",
    .summary = "Draw a result as a picture, or as a report for a browser",
    .operands = "RESULT.h5",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {options, hmp_selection_options},
    .details = "Views: tracks, agent, modes, queries, series, marginals, convergence, parts.\n"
               "\n"
               "Examples:\n"
               "  hmp plot ships.h5 -o report.html\n"
               "  hmp plot ships.h5 --agent 235031617 -o ship.png\n"
               "  hmp plot ships.h5 -o ships.png\n"
               "  hmp plot ships.h5 --region -1.13,50.78,-1.08,50.81 -o harbour.svg\n",
    .run = run,
};
