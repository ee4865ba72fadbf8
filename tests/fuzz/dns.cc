#include "replay/redirect/dns.h"

#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  const auto answer = replay::answer_query(input);
  if (!answer) return;
  require(answer->packet.starts_with(input.substr(0, 2)), "an answer has its query's id");
  require(!replay::answer_query(answer->packet), "an answer is never answered");
}

}  // namespace retake::fuzz
