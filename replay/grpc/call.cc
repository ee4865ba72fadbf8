#include "replay/grpc/call.h"

#include "base/encoding.h"
#include "base/text.h"

namespace retake::replay {

namespace {

constexpr size_t kMaxCallBytes = size_t{64} << 20;

Request without_body(const Request& request) {
  return {request.method, request.url, request.direct, request.headers, "", true};
}

}  // namespace

NameValues grpc_status_fields(int status, std::string_view message) {
  NameValues fields = {{"grpc-status", std::to_string(status)}};
  if (!message.empty()) fields.emplace_back("grpc-message", url_encode(message));
  return fields;
}

void GrpcCall::start(ServerContext& context, Responder& responder, const ProtoSchema& schema,
                     std::function<void(GrpcCall&)> on_news) {
  const std::shared_ptr<GrpcCall> call(new GrpcCall(context, responder, schema));
  responder.watch_client([raw = call.get()] { raw->on_client_left(); });
  responder.read_body(call);
  call->watch(std::move(on_news));
}

GrpcCall::GrpcCall(ServerContext& context, Responder& responder, const ProtoSchema& schema)
    : context_(context),
      responder_(&responder),
      request_(without_body(responder.request())),
      schema_(schema),
      method_(schema.method(request_.url.path)),
      framing_(header_value(request_.headers, "grpc-encoding"), context.max_body_bytes()),
      exchange_(context.event_log.begin()),
      playback_(context.holds) {
  ProtocolEvent event = request_event(request_);
  event.outcome = EventOutcome::kMatched;
  context_.event_log.add(*exchange_, std::move(event));
}

void GrpcCall::watch(std::function<void(GrpcCall&)> on_news) {
  on_news_ = std::move(on_news);
  tell_news();
}

void GrpcCall::tell_news() {
  if (finished_ || !on_news_) return;
  const auto tell = on_news_;  // It may replace itself.
  tell(*this);
}

void GrpcCall::on_body(std::string_view bytes) {
  if (finished_) return;
  for (std::string& message : framing_.decode(bytes)) {
    message_bytes_ += sizeof(std::string) + message.size();
    messages_.push_back(std::move(message));
  }
  tell_news();
  refuse_framing(message_bytes_ > kMaxCallBytes ? GrpcFraming::Fault::kTooLarge : framing_.fault());
}

void GrpcCall::on_body_end() {
  if (!framing_.is_between_messages()) refuse_framing(GrpcFraming::Fault::kMalformed);
  client_has_ended_ = true;
  tell_news();
}

void GrpcCall::refuse_framing(GrpcFraming::Fault fault) {
  if (finished_ || fault == GrpcFraming::Fault::kNone) return;
  if (fault == GrpcFraming::Fault::kTooLarge) {
    context_.event_log.truncate("protocol_body_bytes");
    return finish_with_error(kGrpcResourceExhausted, "the message is too large",
                             EventOutcome::kTooLarge);
  }
  context_.event_log.add_unscripted(
      {.summary = format("the gRPC call {} has a message that is not valid", request_.url.path)});
  finish_with_error(kGrpcInternal, "the message is not valid", EventOutcome::kMalformed);
}

void GrpcCall::on_client_left() {
  responder_ = nullptr;
  tell_news();
  playback_.play_out();
  if (std::exchange(finished_, true)) return;
  while (take_message() != nullptr) continue;
  add_event("response", "", EventOutcome::kIncomplete);
  if (on_finish_) std::exchange(on_finish_, nullptr)();
}

void GrpcCall::add_event(std::string_view direction, std::string data, EventOutcome outcome,
                         std::optional<int> status) {
  ProtocolEvent event = event_about(request_, "response");
  event.direction = direction;
  event.data = std::move(data);
  event.outcome = outcome;
  event.status = status;
  context_.event_log.add(*exchange_, std::move(event));
}

const std::string* GrpcCall::take_message(EventOutcome outcome) {
  if (taken_ == messages_.size()) return nullptr;
  add_event("received", to_json(decoded(taken_)), outcome);
  return &messages_[taken_++];
}

void GrpcCall::send_head(const Reply& reply) {
  if (std::exchange(has_sent_head_, true) || responder_ == nullptr) return;
  Reply head{.status = reply.status, .headers = reply.headers};
  head.stream.emplace();
  responder_->begin_stream(head, nullptr);
}

void GrpcCall::send_message(std::string_view message) {
  const bool is_kept = message.size() <= context_.max_body_bytes();
  add_event("sent",
            is_kept ? to_json(schema_.decode(message, method_.output))
                    : format("<{} bytes>", message.size()),
            EventOutcome::kMatched);
  if (responder_ != nullptr) responder_->send_part(GrpcFraming::encode(message));
}

void GrpcCall::finish(const Reply& reply) {
  if (std::exchange(finished_, true)) return;
  while (take_message() != nullptr) continue;
  const bool is_whole = reply.fault == Reply::Fault::kNone;
  const NameValues& last = reply.trailers.empty() ? reply.headers : reply.trailers;
  const auto status = parse_integer(header_value(last, "grpc-status"));
  add_event("response", is_whole ? url_decode(header_value(last, "grpc-message")) : "",
            outcome_of(reply.fault),
            is_whole && status ? std::optional(static_cast<int>(*status)) : std::nullopt);
  if (on_finish_) std::exchange(on_finish_, nullptr)();
  if (responder_ == nullptr) return;
  if (is_whole && !has_sent_head_ && reply.trailers.empty()) {
    responder_->play(
        std::make_shared<Reply>(Reply{.status = reply.status, .headers = reply.headers}), nullptr);
  } else {
    if (is_whole) send_head(reply);
    responder_->end_reply(reply.fault, reply.trailers);
  }
  // The stream may go from now on, and no word of that would come.
  responder_->watch_client(nullptr);
  responder_ = nullptr;
}

void GrpcCall::finish_with_error(int status, std::string_view message, EventOutcome outcome) {
  if (finished_) return;
  playback_.stop();
  if (!exchange_->entries.empty()) exchange_->entries.front().event.outcome = outcome;
  finish({.headers = {{"content-type", "application/grpc"}},
          .trailers = grpc_status_fields(status, message)});
}

void GrpcCall::refuse(EventOutcome outcome, Problem problem) {
  context_.event_log.add_unscripted(std::move(problem));
  finish_with_error(kGrpcUnimplemented, "retake has no script for this call", outcome);
}

void GrpcCall::play(GrpcScript script) {
  script_ = std::move(script);
  for (const GrpcScript::Turn& turn : script_.turns) {
    playback_.add({turn.hold, turn.delay_ms, [this, &turn] { return take_turn(turn); }});
  }
  playback_.add({script_.reply.hold, script_.reply.delay_ms, [this] {
                   finish(script_.reply);
                   return true;
                 }});
  watch([](GrpcCall& call) { call.playback_.play(); });
}

bool GrpcCall::take_turn(const GrpcScript::Turn& turn) {
  const auto give_up = [this](int status, std::string_view summary, std::string detail) {
    context_.event_log.add_unscripted(
        {.summary = format("the gRPC call {} {}", request_.url.path, summary),
         .detail = std::move(detail),
         .place = script_.place});
    finish_with_error(status, "the call left its script", EventOutcome::kUnmatched);
    return true;
  };
  if (turn.kind == GrpcTurn::kClientEnd) {
    while (client_has_ended_ && take_message() != nullptr) continue;
    return client_has_ended_;
  }
  if (turn.kind == GrpcTurn::kClientMessage) {
    if (taken_ == messages_.size()) {
      return client_has_ended_ &&
             give_up(kGrpcInvalidArgument, "ended where a message was expected", "");
    }
    const auto difference = turn.differs(decoded(taken_));
    take_message(difference ? EventOutcome::kUnmatched : EventOutcome::kMatched);
    return !difference ||
           give_up(kGrpcInvalidArgument, "got a message that was not expected", *difference);
  }
  send_head(script_.reply);
  if (turn.kind == GrpcTurn::kServerHeaders) return true;
  const Result<std::string> message = turn.make();
  if (!message)
    return give_up(kGrpcInternal, "has a reply that cannot be encoded", message.error().message);
  send_message(*message);
  return true;
}

}  // namespace retake::replay
