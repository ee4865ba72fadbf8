#include "capture/network/live_route_server.h"

namespace retake::capture {

LiveRouteServer::LiveRouteServer(LiveRoute& route, replay::ServerContext& context)
    : route_(route),
      context_(context),
      watch_(context.loop, route.channel(), FdWatch::kReadable, [this](unsigned) {
        if (!route_.read_channel()) watch_.reset();
      }) {}

bool LiveRouteServer::serves(const replay::Request& request) const {
  return request.method == "POST" && request.url.authority.empty() &&
         request.url.path == route_.path() && !request.is_grpc();
}

void LiveRouteServer::serve(replay::Responder& responder, const normalize::Normalizer& normalizer) {
  const replay::Request& request = responder.request();
  replay::EventLog& log = context_.event_log;
  log.count_request(request.url.path);
  const std::shared_ptr<replay::Exchange> exchange = log.begin();
  ProtocolEvent event = replay::request_event(request);
  event.outcome = EventOutcome::kMatched;
  log.add(*exchange, std::move(event));

  // The responder goes with its client.
  const auto waiting =
      std::make_shared<replay::Responder*>(responder.client_has_left() ? nullptr : &responder);
  responder.watch_client([waiting] { *waiting = nullptr; });
  const auto answer = [waiting, exchange](int status, const Json& body) {
    if (*waiting == nullptr) return;
    const replay::Reply reply{
        .status = status, .headers = {{"Content-Type", "application/json"}}, .body = to_json(body)};
    (*waiting)->play(std::make_shared<replay::Reply>(reply), exchange);
  };
  route_.serve({normalizer.secrets_only(request.body),
                normalizer.text(request.body) != request.body, answer});
}

}  // namespace retake::capture
