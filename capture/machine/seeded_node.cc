#include "capture/machine/seeded_node.h"

#include "base/os/files.h"

namespace retake::capture {

Result<> seed_node(RunLayout& layout) {
  constexpr const char* kScript =
#include "capture/machine/seeded_node.cjs.inc"
      ;
  constexpr const char* kFile = "/seed.cjs";
  std::string& options = layout.variables.environment["NODE_OPTIONS"];
  options = format(R"(--require "{}{}"{}{})", layout.seen.host(), kFile, options.empty() ? "" : " ",
                   options);
  return write_file(layout.host.host() + kFile, kScript, 0444);
}

}  // namespace retake::capture
