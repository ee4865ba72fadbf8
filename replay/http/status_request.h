#pragma once

#include <functional>
#include <optional>

#include "replay/cassette/upstream.h"

namespace retake::replay {

/// A request of retake's own, of whose reply only the head counts.
class StatusRequest final : Upstream::Listener {
 public:
  /// Called once, from the loop. It may call `cancel`, but not destroy the request.
  using Done = std::function<void(const Result<Head>&)>;

  StatusRequest(Loop& loop, Clock& clock, UpstreamSettings settings, Done done);

  /// After an error, `done` is not called.
  Result<> send(const Request& request) { return upstream_.open(request); }
  void cancel() { upstream_.close(); }

 private:
  void on_head(const Head& head) override { head_ = head; }
  void on_body(std::string_view bytes) override;
  void on_done(const NameValues& /*trailers*/) override { done_(*head_); }
  void on_failure(const Error& error) override;

  const Limits limits_;
  ServerContext context_;
  UpstreamSettings settings_;
  Upstream upstream_;
  Done done_;
  std::optional<Head> head_;
  size_t body_bytes_ = 0;
};

}  // namespace retake::replay
