#pragma once

#include "base/os/loop.h"
#include "capture/network/live_route.h"
#include "normalize/normalizer.h"
#include "replay/http/responder.h"

namespace retake::capture {

/// Puts a LiveRoute on a run's loop. The route and the context must outlive it.
class LiveRouteServer {
 public:
  LiveRouteServer(LiveRoute& route, replay::ServerContext& context);

  bool serves(const replay::Request& request) const;
  void serve(replay::Responder& responder, const normalize::Normalizer& normalizer);
  bool in_flight() const { return route_.waiting(); }

 private:
  LiveRoute& route_;
  replay::ServerContext& context_;
  FdWatch watch_;
};

}  // namespace retake::capture
