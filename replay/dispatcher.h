#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/cassette/cassette.h"
#include "replay/cassette/recorder.h"
#include "replay/grpc/routes.h"
#include "replay/http/routes.h"
#include "replay/tools/server.h"
#include "replay/websocket/scripts.h"

namespace retake::replay {

/// Finds who answers a request: the tools, a script, the cassette, and then the real server.
class Dispatcher {
 public:
  Dispatcher(ServerContext& context, const ReplayScript& script, const ProtoSchema& schema,
             const TextMap& fill);

  void serve(Responder& responder);
  /// A real server is likely to send something.
  bool in_flight() const;
  /// What was scripted and never used.
  std::vector<std::string> notes() const;

  std::optional<Cassette> cassette;
  std::optional<Recorder> recorder;
  std::optional<ToolServer> tools;
  std::vector<Problem> problems;  ///< Faults of retake's own.

 private:
  void serve_call(GrpcCall& call);
  /// False, with a problem, for a request that must not go to the real server.
  bool may_forward(const Request& request);
  void answer(Responder& responder, std::shared_ptr<const Reply> reply);
  bool admit_websocket(Responder& responder);
  void converse(Responder& responder, DialogueScript script);
  void drop_websocket(Responder& responder);
  void refuse_used_up(Responder& responder, Problem problem);
  void refuse_unmatched(Responder& responder);

  ServerContext& context_;
  const ProtoSchema& schema_;
  Routes routes_;
  GrpcRoutes grpc_routes_;
  WebSocketScripts websockets_;
};

}  // namespace retake::replay
