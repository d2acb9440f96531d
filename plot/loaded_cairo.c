// Loads Cairo, and finds its functions.

#include "plot/loaded_cairo.h"

#include "base/types.h"

#include <dlfcn.h>
#include <string.h>

#define PLACE_OF(name) {#name, offsetof(hmp_cairo, name)},
static const struct {
    const char *name;
    size_t offset;
} functions[] = {HMP_CAIRO_FUNCTIONS(PLACE_OF)};

bool hmp_load_cairo(hmp_cairo *cairo, hmp_error *error) {
    void *library = dlopen("libcairo.so.2", RTLD_LAZY), *found = library;
    for (size_t i = 0; found && i < HMP_COUNT(functions); i++) {
        found = dlsym(library, functions[i].name);
        memcpy((char *)cairo + functions[i].offset, (const void *)&found, sizeof found);
    }
    return found || hmp_fail(error, HMP_FAILED, "pictures need the Cairo library (Debian's libcairo2): %s", dlerror());
}
