#include "cli/version_text.h"

#include "base/format.h"
#include "base/version.h"

namespace retake::cli {

std::string version_text() { return format("retake {}", kVersion); }

}  // namespace retake::cli
