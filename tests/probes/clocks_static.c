// The probe `clocks`, linked statically, so that no loader or preloaded library can reach it.
#include "clocks.c"
