#include "replay/cassette/har.h"

#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  const auto entries = replay::read_har(input, "input.har");
  if (entries) (void)replay::write_har(*entries);
}

}  // namespace retake::fuzz
