// Notes, errors and a progress bar, on stderr.

#include "terminal.h"
#include "base/elementary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, USUAL_COLUMNS = 80 };

static char shown_bar[128]; // what is on the terminal's last line

void hmp_print_harmless(FILE *stream, const char *text) {
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        bool upper_control = byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0; // U+0080 to U+009F
        byte += upper_control;
        if (upper_control || *byte < ' ' || *byte == 0x7f)
            (void)fprintf(stream, "\\x%02x", *byte);
        else
            (void)fputc(*byte, stream);
    }
}

void hmp_clear_progress(void) {
    if (*shown_bar) (void)fputs("\r\033[K", stderr);
    (void)fflush(stderr);
    *shown_bar = '\0';
}

static void print_line(const char *prefix, const char *line) {
    hmp_clear_progress();
    (void)fputs(prefix, stderr);
    hmp_print_harmless(stderr, line);
    (void)fputc('\n', stderr);
}

void hmp_print_error(const char *message) { print_line("hmp: ", message); }

static void show_note(hmp_monitor *monitor, const char *line) {
    (void)monitor;
    print_line("", line);
}

static void show_progress(hmp_monitor *monitor, const char *task, double fraction) {
    (void)monitor;
    int percent = (int)(100 * hmp_clamp(fraction, 0, 1));
    char filled[BAR_WIDTH + 1] = "", bar[sizeof shown_bar];
    memset(filled, '#', (size_t)(percent * BAR_WIDTH / 100));
    (void)snprintf(bar, sizeof bar, "[%-*s] %3d%% %s", BAR_WIDTH, filled, percent, task);
    if (strcmp(bar, shown_bar) == 0) return;
    memcpy(shown_bar, bar, sizeof bar);

    // A line that wrapped could not be drawn over.
    struct winsize window = {0};
    size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : USUAL_COLUMNS;
    bar[HMP_MIN(columns, sizeof bar) - 1] = '\0';
    (void)fputc('\r', stderr);
    hmp_print_harmless(stderr, bar);
    (void)fputs("\033[K", stderr);
    (void)fflush(stderr);
}

hmp_monitor hmp_terminal_monitor(void) {
    const char *type = getenv("TERM");
    bool can_redraw = isatty(STDERR_FILENO) && !(type && strcmp(type, "dumb") == 0);
    return (hmp_monitor){.note = show_note, .progress = can_redraw ? show_progress : NULL};
}
