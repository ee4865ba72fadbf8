// A file that a run wrote. Its second half also serves as a write-ahead log for its first.
#include "fsdiff/formats/formats.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {
namespace {

std::string hash_of_file(std::string_view bytes) {
  const auto same = [](std::string_view text) { return std::string(text); };
  const fsdiff::NormalizeHooks hooks{
      .text = same, .binary = same, .holds_secret = [](auto) { return false; }, .summarizes = true};
  fsdiff::Unpacking unpacking{hooks, 1 << 20};
  return fsdiff::digest_of(bytes, unpacking).sha256;
}

}  // namespace

void try_input(std::string_view input) {
  require(hash_of_file(input) == hash_of_file(input), "the same bytes give the same listing");
  const size_t half = input.size() / 2;
  hash_of_file(fsdiff::with_log_applied(std::string(input.substr(0, half)), input.substr(half)));
}

}  // namespace retake::fuzz
