// The probe `attempt`, for an image that has no C library.
#include "attempt.c"
