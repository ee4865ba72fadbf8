// The first byte chooses the kind of message, and the size of the pieces that it comes in.
#include "replay/http/decompressor.h"
#include "replay/http/parser.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  using Parser = replay::HttpParser;
  const unsigned choice = take_byte(input);
  Parser parser(static_cast<Parser::Kind>(choice % 3));
  Parser::Progress progress = Parser::Progress::kNeedMore;
  for (std::string pending; progress == Parser::Progress::kNeedMore && !input.empty();) {
    const std::string_view piece = input.substr(0, choice / 3 + 1);
    input.remove_prefix(piece.size());
    std::string_view unread = pending += piece;
    while ((progress = parser.parse(unread)) == Parser::Progress::kHead) continue;
    pending.erase(0, pending.size() - unread.size());
  }
  if (progress == Parser::Progress::kNeedMore) (void)parser.finish();
  constexpr size_t kLimit = 1 << 16;
  for (const char* coding : {"gzip", "deflate", "br", "zstd", "gzip, gzip"}) {
    auto decompressor = replay::Decompressor::of(coding);
    std::string plain;
    if (decompressor) (void)decompressor->push(parser.body, plain, kLimit);
    require(decompressor && plain.size() <= 4 * kLimit,
            "a compressed body cannot grow far past its limit");
  }
}

}  // namespace retake::fuzz
