#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/cassette/upstream.h"

namespace retake::replay {

/// retake's end of a session with a real MCP server.
class McpClient final : TcpStream::Reader {
 public:
  /// Gets the response with a null for its id, or why there is none.
  using Done = std::function<void(Result<Json>)>;

  /// `socket` is the server's standard input and output. `last_words` gives the end of its stderr.
  McpClient(ServerContext& context, Fd socket, std::function<std::string()> last_words);
  /// For the streamable HTTP transport.
  McpClient(ServerContext& context, UpstreamSettings& upstream, Url url, NameValues headers);
  ~McpClient() override;

  /// The first request opens the session.
  void request(const std::string& method, Json parameters, Done done);
  bool in_flight() const { return !pending_.empty(); }

 private:
  class Post;

  void on_initialized(const Result<Json>& outcome);
  /// `then` is called once the server has taken the message.
  void send(const Json& message, std::function<void()> then = {});
  void receive(std::string_view text);
  void fail_all(const Error& error);
  void on_input(std::string_view& input) override;
  void on_end() override;

  ServerContext& context_;
  std::optional<TcpStream> stdio_;
  std::function<std::string()> last_words_;
  std::string line_;
  UpstreamSettings* upstream_ = nullptr;
  Request blank_post_;
  std::vector<std::unique_ptr<Post>> posts_;

  enum class State { kNew, kOpening, kOpen };
  State state_ = State::kNew;
  std::optional<Error> failure_;
  std::vector<Json> unsent_;  ///< Until the session is open.
  std::map<std::int64_t, Done> pending_;
  std::int64_t last_id_ = 0;
};

}  // namespace retake::replay
