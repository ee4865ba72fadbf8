#include "replay/http2/connection.h"

#include "base/text.h"

namespace retake::replay {

class Http2Connection::Stream final : public Responder {
 public:
  Stream(Http2Connection& connection, Http2Session::StreamId id)
      : Responder(connection.context_), connection_(connection), id_(id) {}

  /// The request must be the one that HTTP/1.1 would have carried, so that both give one baseline.
  void take_head(NameValues fields) {
    std::vector<std::string> cookies;
    std::string target;
    for (auto& [name, value] : fields) {
      if (name == ":method") request_.method = value;
      if (name == ":path") target = value;
      if (name == "cookie") cookies.push_back(value);
    }
    request_.url = parse_url(target).value_or(Url{.path = target});
    request_.url.authority = to_lower(header_value(fields, ":authority"));
    std::erase_if(fields, [](const auto& field) {
      return field.first.starts_with(':') || field.first == "cookie";
    });
    if (!cookies.empty()) fields.emplace_back("cookie", join(cookies, "; "));
    request_.headers = std::move(fields);
    request_.is_http2 = true;
    place_request(connection_.port_, connection_.tunnel_, connection_.channel_.tls() != nullptr);
    if (request_.is_grpc()) serve();
  }

  void take_data(std::string_view bytes) {
    if (reader_) return reader_->on_body(bytes);
    if (served_ && !request_.is_grpc()) return;
    request_.body += bytes;
    if (request_.body.size() <= context_.max_body_bytes()) return;
    // A call that is still waiting its turn goes now, and is then bounded message by message.
    if (request_.is_grpc()) return hurry();
    served_ = true;
    record_too_large();
    refuse(413);
  }

  void take_end() {
    body_ended_ = true;
    if (reader_) reader_->on_body_end();
    if (served_) return;
    if (const int refusal = decompress_request()) {
      served_ = true;
      refuse(refusal);
    } else {
      serve();
    }
  }

  void close() {
    closed_ = true;
    if (!served_) record_malformed("it was cut short", true);
    on_client_left();
  }

  void mark_refused() { served_ = true; }

 private:
  void serve() {
    served_ = true;
    connection_.port_.serve(*this);
  }

  void read_body(const std::shared_ptr<BodyReader>& reader) override {
    reader_ = reader;
    reader_->on_body(std::exchange(request_.body, {}));
    if (body_ended_) reader_->on_body_end();
  }

  static NameValues without_transport_headers(NameValues headers) {
    std::erase_if(headers, [](const auto& header) { return is_transport_header(header.first); });
    return headers;
  }

  void write_head(const Reply& reply, const std::optional<std::string>& length,
                  std::string_view first_bytes) override {
    if (closed_) return;
    NameValues fields = without_transport_headers(reply.headers);
    fields.insert(fields.begin(), {":status", std::to_string(reply.status)});
    if (length && !request_.is_grpc()) fields.emplace_back("content-length", *length);
    // gRPC tells a call without messages by headers that end the stream.
    const bool is_empty = length == "0" && reply.trailers.empty();
    session().send_response(id_, fields, sends_body() && !is_empty);
    session().send_data(id_, first_bytes);
    if (reply.stream) connection_.flush();
  }

  void write_data(std::string_view data) override {
    if (closed_) return;
    session().send_data(id_, data);
    connection_.flush();
  }

  void write_end(Reply::Fault fault, const NameValues& trailers) override {
    if (closed_) return;
    if (fault == Reply::Fault::kNone) session().send_end(id_, without_transport_headers(trailers));
    if (fault == Reply::Fault::kReset || fault == Reply::Fault::kCloseMidBody) {
      session().send_reset(id_);
    }
    connection_.flush();
    if (fault == Reply::Fault::kDisconnect) connection_.channel_.finish();
  }

  Http2Session& session() { return *connection_.session_; }

  Http2Connection& connection_;
  Http2Session::StreamId id_;
  std::shared_ptr<BodyReader> reader_;
  bool served_ = false;
  bool body_ended_ = false;
  bool closed_ = false;
};

Result<std::unique_ptr<Http2Connection>> Http2Connection::create(ServerContext& context,
                                                                 TcpStream& channel,
                                                                 const HttpPort& port,
                                                                 std::string tunnel) {
  RETAKE_ASSIGN(auto session, Http2Session::create(Http2Session::Side::kServer));
  return std::unique_ptr<Http2Connection>(
      new Http2Connection(context, channel, port, std::move(tunnel), std::move(session)));
}

Http2Connection::Http2Connection(ServerContext& context, TcpStream& channel, const HttpPort& port,
                                 std::string tunnel, std::unique_ptr<Http2Session> session)
    : context_(context),
      channel_(channel),
      port_(port),
      tunnel_(std::move(tunnel)),
      session_(std::move(session)) {}

Http2Connection::~Http2Connection() = default;

void Http2Connection::on_input(std::string_view& input) {
  // A client that reads nothing must not make replies pile up, so input is taken in slices.
  constexpr size_t kSliceBytes = 4096;
  while (!refused_ && !input.empty() && !channel_.is_backed_up()) {
    const std::string_view slice = input.substr(0, kSliceBytes);
    input.remove_prefix(slice.size());
    for (Http2Session::Event& event : session_->receive(slice)) take(std::move(event));
    flush();
    if (session_->fault().empty()) continue;
    refused_ = true;
    record_malformed(session_->fault());
    for (const auto& [id, stream] : streams_) stream->mark_refused();
    channel_.finish();
  }
  if (refused_) input = {};
}

void Http2Connection::take(Http2Session::Event event) {
  using Kind = Http2Session::Event::Kind;
  const auto found = streams_.find(event.stream);
  if (event.kind == Kind::kInvalid)
    record_malformed(format("it is not valid HTTP/2 ({})", event.data));
  if (found == streams_.end()) {
    if (event.kind != Kind::kHeaders) return;
    auto& stream = streams_[event.stream] = std::make_unique<Stream>(*this, event.stream);
    return stream->take_head(std::move(event.headers));
  }
  Stream& stream = *found->second;
  switch (event.kind) {
    case Kind::kHeaders: break;  // A request's trailers are dropped, as in HTTP/1.1.
    case Kind::kData: stream.take_data(event.data); break;
    case Kind::kEnd: stream.take_end(); break;
    case Kind::kInvalid: stream.mark_refused(); break;
    case Kind::kClosed:
      stream.close();
      streams_.erase(found);
      break;
  }
}

void Http2Connection::record_malformed(const std::string& why) {
  context_.event_log.add_unscripted({.protocol = "http",
                                     .direction = "request",
                                     .data = why,
                                     .outcome = EventOutcome::kMalformed},
                                    {.summary = "a request was refused: " + why});
}

void Http2Connection::on_end() {
  for (const auto& [id, stream] : std::exchange(streams_, {})) stream->close();
}

}  // namespace retake::replay
