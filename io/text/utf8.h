// Names go into results, which say that they are UTF-8.
#pragma once

#include "base/types.h"

bool hmp_is_utf8(const char *text, size_t length);
