// Inference by visiting every joint state. It shares nothing with the other methods, so it can check them.
#pragma once

#include "run/networks/answer.h"

// For a whole network.
hmp_method hmp_enumerate;
