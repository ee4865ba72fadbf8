#pragma once

#include <string>
#include <vector>

#include "replay/grpc/call.h"

namespace retake::replay {

/// The routes of `replay.grpc`, and the calls that each has left.
class GrpcRoutes {
 public:
  GrpcRoutes(const std::vector<GrpcRoute>& routes, const ProtoSchema& schema, ServerState& state,
             TextMap fill);

  /// Whether every method and message of the route fits the schema. The error is bad input.
  static Result<> check(const GrpcRoute& route, const ProtoSchema& schema);

  GrpcChoice take(const GrpcCall& call);
  std::vector<std::string> notes() const;

 private:
  Json filled(const Json& value) const;
  std::optional<std::string> difference(const Json& wanted, const std::string& type,
                                        Json actual) const;
  GrpcScript script_for(const GrpcRoute& route) const;

  const std::vector<GrpcRoute>& routes_;
  const ProtoSchema& schema_;
  ServerState& state_;
  TextMap fill_;
  std::vector<std::int64_t> calls_;
};

}  // namespace retake::replay
