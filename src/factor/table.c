// A table of weights on discrete variables. The solvers read it where it lies.

#include "factor/kind.h"

const hmp_factor_kind hmp_table_factor = {.name = "table"};
