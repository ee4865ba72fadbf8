#pragma once

#include <memory>
#include <string>

#include "replay/http/message.h"

namespace retake::replay {

inline constexpr size_t kMaxHeadBytes = 64 * 1024;

/// Reads one HTTP/1.x message from bytes that come in any pieces.
class HttpParser {
 public:
  enum class Kind { kRequest, kResponse, kResponseToHead };
  enum class Progress {
    kNeedMore,
    kHead,  ///< Given once, when the head is whole. Call again for the body.
    kDone,
    kMalformed,
    kHeadTooLarge
  };

  explicit HttpParser(Kind kind);
  ~HttpParser();

  /// Takes what it can use off the front of `input`, and never a byte of the next message.
  Progress parse(std::string_view& input);
  /// Says that no more will come, which is how some responses end. True where the message is whole.
  bool finish();

  Head head;
  NameValues trailers;
  std::string body;  ///< What has come so far, without chunk marks. The caller may take it away.

 private:
  class Engine;
  template <bool kIsRequest>
  class BeastEngine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace retake::replay
