#pragma once

#include <optional>

#include "replay/cassette/recording.h"
#include "replay/grpc/call.h"

namespace retake::replay {

/// Takes one gRPC call to the real server, message by message in both directions.
class GrpcForwarding final : public Forwarder, Upstream::Listener {
 public:
  GrpcForwarding(Recording& recording, GrpcCall& call);

  void start();
  bool in_flight() const override;

 private:
  void relay_from_client();
  void on_head(const Head& head) override;
  void on_body(std::string_view bytes) override;
  void on_done(const NameValues& trailers) override;
  void on_failure(const Error& error) override;
  void on_call_over();

  Recording& recording_;
  GrpcCall* call_;  ///< Null once the call is over.
  Upstream upstream_;
  std::optional<GrpcFraming> framing_;  ///< Set with the reply's head.
  Nanos last_traffic_ = 0;
  bool has_sent_end_ = false;
  bool is_whole_ = false;
  bool has_failed_ = false;
};

}  // namespace retake::replay
