#include "cli/import/tape.h"

#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  const auto commands = cli::parse_tape(input, "a.tape");
  require(commands || commands.error().status == Status::kBadInput, "a wrong tape is bad input");
}

}  // namespace retake::fuzz
