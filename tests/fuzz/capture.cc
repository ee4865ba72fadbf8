#include "schemas/capture_file.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  const Result<Capture> capture = parse_capture(input, "input");
  if (!capture) return;
  if (const Result<std::string> exported = write_rea_v2(*capture)) {
    require(parse_capture(*exported, "exported").has_value(), "an export can be read");
  }
  if (capture->from_rea_v2) return;
  const std::string text = write_capture(*capture, true);
  const Result<Capture> again = parse_capture(text, "written");
  require(again && write_capture(*again, true) == text, "a capture survives writing and reading");
}

}  // namespace retake::fuzz
