#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/grpc/schema.h"
#include "replay/http/responder.h"

namespace retake::replay {

/// What the server says in one gRPC call, and what it waits for.
struct GrpcScript {
  struct Turn {
    GrpcTurn kind = GrpcTurn::kServerMessage;
    std::function<Result<std::string>()> make;  ///< Gives the server's message.
    /// Says how the client's message, as JSON, differs from the one that is wanted.
    std::function<std::optional<std::string>(const Json&)> differs;
    std::int64_t delay_ms = 0;
    std::string hold;
  };
  std::vector<Turn> turns;
  /// The headers, the trailers, any fault, and what is waited for before the end. Where the status
  /// is among the headers, they are the whole reply.
  Reply reply;
  SourceLocation place;
};

/// Whether routes or a cassette have a script for a call, by what its client has sent so far.
struct GrpcChoice {
  std::optional<GrpcScript> script;
  bool needs_more = false;  ///< The client's next message, or its end, will tell.
  bool used_up = false;
  std::string explanation;  ///< How the nearest differs.
  SourceLocation place;
};

/// The server's end of one gRPC call. As for a WebSocket, the record follows the script: a client's
/// message stands at the turn that took it.
class GrpcCall final : public Responder::BodyReader {
 public:
  /// `on_news` is called now and whenever the client has done more, until it is replaced.
  static void start(ServerContext& context, Responder& responder, const ProtoSchema& schema,
                    std::function<void(GrpcCall&)> on_news);

  const Request& request() const { return request_; }
  const std::vector<std::string>& messages() const { return messages_; }
  Json decoded(size_t index) const { return schema_.decode(messages_[index], method_.input); }
  bool client_has_ended() const { return client_has_ended_; }
  bool client_has_left() const { return responder_ == nullptr; }

  void play(GrpcScript script);
  /// Ends the call with an error, as one that no script served.
  void refuse(EventOutcome outcome, Problem problem);

  /// For whoever answers in place of a script.
  void watch(std::function<void(GrpcCall&)> on_news);
  /// Records the client's next message, and gives it. Null where there is none yet.
  const std::string* take_message(EventOutcome outcome = EventOutcome::kMatched);
  void send_head(const Reply& reply);
  void send_message(std::string_view message);
  /// Sends the head of `reply` where none was sent, and then its trailers or its fault.
  void finish(const Reply& reply);
  void finish_with_error(int status, std::string_view message, EventOutcome outcome);
  /// Calls `on_finish` once the call is over, whoever ends it.
  void when_finished(std::function<void()> on_finish) { on_finish_ = std::move(on_finish); }

 private:
  GrpcCall(ServerContext& context, Responder& responder, const ProtoSchema& schema);
  void on_body(std::string_view bytes) override;
  void on_body_end() override;
  void on_client_left();
  void tell_news();
  bool take_turn(const GrpcScript::Turn& turn);
  void refuse_framing(GrpcFraming::Fault fault);
  void add_event(std::string_view direction, std::string data, EventOutcome outcome,
                 std::optional<int> status = {});

  ServerContext& context_;
  Responder* responder_;  ///< Null once the client has left.
  const Request request_;
  const ProtoSchema& schema_;
  const ProtoSchema::Method method_;
  GrpcFraming framing_;
  std::shared_ptr<Exchange> exchange_;
  std::function<void(GrpcCall&)> on_news_;
  std::function<void()> on_finish_;
  std::vector<std::string> messages_;
  size_t message_bytes_ = 0;
  size_t taken_ = 0;
  GrpcScript script_;
  Playback playback_;
  bool client_has_ended_ = false;
  bool has_sent_head_ = false;
  bool finished_ = false;
};

inline constexpr int kGrpcInvalidArgument = 3;
inline constexpr int kGrpcResourceExhausted = 8;
inline constexpr int kGrpcUnimplemented = 12;
inline constexpr int kGrpcInternal = 13;
inline constexpr int kGrpcUnavailable = 14;

/// grpc-status, and grpc-message where there is one.
NameValues grpc_status_fields(int status, std::string_view message);

}  // namespace retake::replay
