// Header-only here alone: the shared fmt would load the shared libstdc++ at every start.
#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

namespace retake {

std::string format_erased(fmt::string_view text, fmt::format_args args) {
  return fmt::vformat(text, args);
}

}  // namespace retake
