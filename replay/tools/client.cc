#include "replay/tools/client.h"

#include "base/json_rpc.h"
#include "base/text.h"
#include "base/version.h"
#include "replay/cassette/recording.h"
#include "replay/http/decompressor.h"
#include "replay/http/stream.h"

namespace retake::replay {

/// One message over HTTP, and the messages that its reply holds.
class McpClient::Post final : Upstream::Listener {
 public:
  Post(McpClient& client, const Json& message, std::function<void()> then)
      : client_(client),
        upstream_(client.context_, *client.upstream_, *this),
        then_(std::move(then)),
        id_(message.find("method") != nullptr ? message["id"].integer() : std::nullopt) {}

  void start(const Request& request) {
    if (const Result<> opened = upstream_.open(request); !opened) on_failure(opened.error());
  }

 private:
  void on_head(const Head& head) override {
    if (head.status >= 300)
      return on_failure({format("it answered with the status {}", head.status)});
    headers_ = head.headers;
    decompressor_ = Decompressor::of(header_value(headers_, "content-encoding"));
    NameValues& sent = client_.blank_post_.headers;
    const std::string* const session = find_header(headers_, "mcp-session-id");
    if (session != nullptr && find_header(sent, "mcp-session-id") == nullptr)
      sent.emplace_back("Mcp-Session-Id", *session);
  }

  void on_body(std::string_view bytes) override {
    const bool is_good = decompressor_ ? decompressor_->push(bytes, body_, kMaxRecordedBytes) ==
                                             Decompressor::Outcome::kGood
                                       : body_.append(bytes).size() <= kMaxRecordedBytes;
    if (!is_good)
      return on_failure({"its reply is too large, or not in the encoding that it names"});
    if (media_type(headers_) != "text/event-stream" || !contains(bytes, "\n")) return;
    std::vector<Reply::Part> events = split_stream(headers_, body_ + " ");
    body_ = events.back().data.substr(0, events.back().data.size() - 1);
    events.pop_back();
    for (const Reply::Part& event : events) {
      std::string data;
      for (const std::string_view line : split(event.data, '\n')) {
        if (line.starts_with("data:")) data.append(line.substr(5)) += '\n';
      }
      client_.receive(data);
    }
    if (id_ && !client_.pending_.contains(*id_)) upstream_.close();
  }

  void on_done(const NameValues& /*trailers*/) override {
    client_.receive(body_);
    if (id_ && client_.pending_.contains(*id_)) return on_failure({"its reply holds no answer"});
    if (then_) then_();
  }

  void on_failure(const Error& error) override {
    upstream_.close();
    client_.fail_all(error);
  }

  McpClient& client_;
  Upstream upstream_;
  std::function<void()> then_;
  std::optional<std::int64_t> id_;  ///< Of a request.
  NameValues headers_;
  std::optional<Decompressor> decompressor_;
  std::string body_;
};

McpClient::McpClient(ServerContext& context, Fd socket, std::function<std::string()> last_words)
    : context_(context), last_words_(std::move(last_words)) {
  stdio_.emplace(context, std::move(socket), static_cast<TcpStream::Reader&>(*this));
}

McpClient::McpClient(ServerContext& context, UpstreamSettings& upstream, Url url,
                     NameValues headers)
    : context_(context),
      upstream_(&upstream),
      blank_post_{"POST", std::move(url), false, std::move(headers)} {
  blank_post_.headers.emplace_back("Content-Type", "application/json");
  blank_post_.headers.emplace_back("Accept", "application/json, text/event-stream");
}

McpClient::~McpClient() = default;

void McpClient::request(const std::string& method, Json parameters, Done done) {
  if (failure_) return done(fail(*failure_));
  const auto make = [this](const std::string& name, Json given, Done then) {
    pending_[++last_id_] = std::move(then);
    return rpc::request(last_id_, name, std::move(given));
  };
  Json message = make(method, std::move(parameters), std::move(done));
  if (state_ == State::kOpen) return send(message);
  unsent_.push_back(std::move(message));
  if (std::exchange(state_, State::kOpening) == State::kOpening) return;
  send(make(
      "initialize",
      Json::object({{"protocolVersion", rpc::kHandshakeVersions[0]},
                    {"capabilities", Json::object()},
                    {"clientInfo", Json::object({{"name", "retake"}, {"version", kVersion}})}}),
      [this](const Result<Json>& outcome) { on_initialized(outcome); }));
}

void McpClient::on_initialized(const Result<Json>& outcome) {
  if (!outcome) return;
  if (const Json* const error = outcome->find("error")) {
    return fail_all({"it refused to initialize: " + (*error)["message"].text()});
  }
  blank_post_.headers.emplace_back("MCP-Protocol-Version",
                                   (*outcome)["result"]["protocolVersion"].text());
  send(rpc::notification("notifications/initialized", Json::object()), [this] {
    state_ = State::kOpen;
    for (const Json& message : std::exchange(unsent_, {})) send(message);
  });
}

void McpClient::send(const Json& message, std::function<void()> then) {
  if (failure_) return;
  if (stdio_) {
    stdio_->write(to_json(message) + "\n");
    if (then) then();
    return;
  }
  Request post = blank_post_;
  post.body = to_json(message);
  posts_.emplace_back(std::make_unique<Post>(*this, message, std::move(then)))->start(post);
}

void McpClient::receive(std::string_view text) {
  // Many servers log to standard output, though they must not.
  Result<Json> message = parse_json(text, {.keep_duplicate_keys = true});
  if (!message || message->find("id") == nullptr) return;
  if (const Json* const method = message->find("method")) {
    if (stdio_ && stdio_->is_backed_up()) return;
    const Json& id = (*message)["id"];
    return send(method->text() == "ping" ? rpc::result(id, Json::object())
                                         : rpc::error(id, rpc::ErrorCode::kMethodNotFound,
                                                      "retake offers servers nothing"));
  }
  auto waiting = pending_.extract((*message)["id"].integer().value_or(0));
  message->set("id", {});
  if (waiting) waiting.mapped()(std::move(message));
}

void McpClient::fail_all(const Error& error) {
  if (!failure_) failure_ = error;
  for (const auto& [id, done] : std::exchange(pending_, {})) done(fail(error));
}

void McpClient::on_input(std::string_view& input) {
  for (size_t end = 0; (end = input.find('\n')) != std::string_view::npos;
       input.remove_prefix(end + 1)) {
    receive(std::exchange(line_, {}).append(input.substr(0, end)));
  }
  if (line_.append(std::exchange(input, {})).size() <= kMaxRecordedBytes) return;
  stdio_->close();
  fail_all({"it wrote a line that is too long"});
}

void McpClient::on_end() {
  const std::string said = last_words_();
  fail_all({said.empty() ? "it ended" : "it ended, and said: " + said});
}

}  // namespace retake::replay
