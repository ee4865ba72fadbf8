#include "replay/cassette/grpc_forwarding.h"

namespace retake::replay {

GrpcForwarding::GrpcForwarding(Recording& recording, GrpcCall& call)
    : Forwarder(call.request()),
      recording_(recording),
      call_(&call),
      upstream_(recording.context, recording.upstream, *this) {}

void GrpcForwarding::start() {
  call_->when_finished([this] { on_call_over(); });
  Request plain = request();
  remove_header(plain.headers, "grpc-encoding");  // Its messages go on decompressed.
  if (const Result<> opened = upstream_.open(plain); !opened) return on_failure(opened.error());
  call_->watch([this](GrpcCall&) { relay_from_client(); });
}

bool GrpcForwarding::in_flight() const {
  return call_ != nullptr &&
         ((has_sent_end_ && !framing_) || monotonic_now() - last_traffic_ < kStreamSilence);
}

void GrpcForwarding::relay_from_client() {
  last_traffic_ = monotonic_now();
  while (const std::string* const message = call_->take_message()) {
    if (const Result<> kept =
            recording_.count_bytes(sizeof(HarEntry::GrpcMessage) + message->size());
        !kept) {
      return on_failure(kept.error());
    }
    entry_.grpc_messages.push_back({GrpcTurn::kClientMessage, *message});
    upstream_.send(GrpcFraming::encode(*message));
  }
  if (!call_->client_has_ended() || std::exchange(has_sent_end_, true)) return;
  entry_.grpc_messages.push_back({GrpcTurn::kClientEnd});
  upstream_.end_request();
}

void GrpcForwarding::on_head(const Head& head) {
  last_traffic_ = monotonic_now();
  framing_.emplace(header_value(head.headers, "grpc-encoding"), kMaxRecordedBytes);
  Reply& reply = entry_.reply;
  reply = {.status = head.status,
           .headers = recording_.scrubber.recorded_response_headers(head.headers)};
  remove_header(reply.headers, "grpc-encoding");
  remove_header(reply.headers, "content-length");
  if (reply.status != 200 || find_header(reply.headers, "grpc-status") != nullptr) return;
  // A client may wait for the headers before it sends anything.
  if (entry_.grpc_messages.empty()) entry_.grpc_messages.push_back({GrpcTurn::kServerHeaders});
  call_->send_head(reply);
}

void GrpcForwarding::on_body(std::string_view bytes) {
  last_traffic_ = monotonic_now();
  if (entry_.reply.status != 200) return;  // A proxy's page about an error.
  for (std::string& message : framing_->decode(bytes)) {
    if (const Result<> kept =
            recording_.count_bytes(sizeof(HarEntry::GrpcMessage) + message.size());
        !kept) {
      return on_failure(kept.error());
    }
    call_->send_message(message);
    entry_.grpc_messages.push_back({GrpcTurn::kServerMessage, std::move(message)});
  }
  if (framing_->fault() != GrpcFraming::Fault::kNone)
    on_failure({"the server sent a message that is not valid"});
}

void GrpcForwarding::on_done(const NameValues& trailers) {
  if (!framing_->is_between_messages())
    return on_failure({"the server's last message was cut short"});
  entry_.reply.trailers = recording_.scrubber.recorded_response_headers(trailers);
  is_whole_ = true;
  call_->finish(entry_.reply);
}

void GrpcForwarding::on_failure(const Error& error) {
  has_failed_ = true;
  recording_.add_problem(request(), error);
  call_->finish_with_error(kGrpcUnavailable, "retake could not record the call",
                           EventOutcome::kRefused);
}

void GrpcForwarding::on_call_over() {
  call_ = nullptr;
  upstream_.close();
  if (has_failed_) return;
  if (!is_whole_) entry_.reply.fault = Reply::Fault::kStall;
  recorded_ = true;
  recording_.learn_from(entry_);
}

}  // namespace retake::replay
