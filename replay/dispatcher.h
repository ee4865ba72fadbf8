#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/cassette/cassette.h"
#include "replay/cassette/recorder.h"
#include "replay/http/routes.h"
#include "replay/mcp_mock.h"
#include "replay/websocket/scripts.h"

namespace retake::replay {

/// Finds who answers a request: the tools, a script, and then the cassette or the real server.
class Dispatcher {
 public:
  Dispatcher(ServerContext& context, const ReplayScript& script, const TextMap& fill);

  void serve(const Request& request, HttpConnection& connection);
  /// What was scripted and never used.
  std::vector<std::string> notes() const;

  std::optional<ToolServer> tools;
  std::optional<Cassette> cassette;
  std::optional<Recorder> recorder;
  std::vector<Problem> problems;  ///< Faults of retake's own.

 private:
  void answer(const Request& request, HttpConnection& connection,
              std::shared_ptr<const Reply> reply);
  bool admit_websocket(HttpConnection& connection);
  void converse(const Request& request, HttpConnection& connection, DialogueScript script);
  void drop_websocket(const Request& request, HttpConnection& connection);
  void refuse_used_up(const Request& request, HttpConnection& connection, Problem problem);
  void refuse_unmatched(const Request& request, HttpConnection& connection);

  ServerContext& context_;
  Routes routes_;
  WebSocketScripts websockets_;
};

}  // namespace retake::replay
