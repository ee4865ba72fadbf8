#include "replay/dispatcher.h"

#include "base/text.h"

namespace retake::replay {

Dispatcher::Dispatcher(ServerContext& context, const ReplayScript& script, const TextMap& fill)
    : context_(context), routes_(script.http, fill), websockets_(script, fill) {}

void Dispatcher::serve(const Request& request, HttpConnection& connection) {
  if (tools && request.url.authority.empty() && request.url.path == kToolsPath) {
    tools->serve(request, connection);
    return;
  }
  const bool is_websocket = request.url.is_websocket();
  if (is_websocket && !admit_websocket(connection)) return;
  auto script = is_websocket ? websockets_.take(request) : WebSocketScripts::Choice();
  if (script.script) {
    converse(request, connection, std::move(*script.script));
    return;
  }
  Routes::Choice route = routes_.take(request);
  if (route.reply) {
    answer(request, connection, std::move(route.reply));
    return;
  }
  if (recorder && !request.url.authority.empty()) {
    recorder->forward(request, connection);
    return;
  }
  const Cassette::Choice recorded = cassette ? cassette->take(request) : Cassette::Choice();
  if (recorded.entry != nullptr && recorded.entry->is_websocket()) {
    converse(request, connection, cassette->script_for(*recorded.entry));
  } else if (recorded.entry != nullptr) {
    answer(request, connection, cassette->reply_for(request, *recorded.entry));
  } else if (script.used_up) {
    drop_websocket(request, connection);
  } else if (route.used_up != nullptr) {
    refuse_used_up(
        request, connection,
        {.detail = format("The last route that fits has max_calls: {}.", route.used_up->max_calls),
         .place = route.used_up->place});
  } else if (recorded.used_up != nullptr) {
    refuse_used_up(request, connection,
                   {.detail = format("Each entry of a cassette is played once; the last that fits "
                                     "is entry {}.",
                                     recorded.used_up->number),
                    .place = recorded.used_up->place});
  } else {
    refuse_unmatched(request, connection);
  }
}

void Dispatcher::answer(const Request& request, HttpConnection& connection,
                        std::shared_ptr<const Reply> reply) {
  auto exchange = context_.event_log.begin();
  ProtocolEvent event = request_event(request);
  event.outcome = "matched";
  context_.event_log.add(*exchange, std::move(event));
  connection.play(std::move(reply), std::move(exchange));
}

bool Dispatcher::admit_websocket(HttpConnection& connection) {
  if (++context_.websockets <= context_.limits.connections) return true;
  context_.event_log.truncate("connections");
  connection.switch_to_websocket({});
  connection.end_reply(Reply::Fault::kDisconnect);
  return false;
}

void Dispatcher::converse(const Request& request, HttpConnection& connection,
                          DialogueScript script) {
  const Result<> started = WebSocketPlayer::start(context_, request, connection, std::move(script));
  if (started) return;
  if (problems.empty()) problems.push_back({started.error().status, started.error().message});
  connection.refuse(500);
}

void Dispatcher::drop_websocket(const Request& request, HttpConnection& connection) {
  ProtocolEvent event = event_about(request, "sent");
  event.outcome = "script_exhausted";
  context_.event_log.add_unscripted(
      std::move(event), {.summary = format("no script is left for the WebSocket {}{}",
                                           host_of(request.url.authority), request.url.path),
                         .detail = "Each item of websocket_connections serves one connection."});
  connection.switch_to_websocket({});
  connection.end_reply(Reply::Fault::kDisconnect);
}

void Dispatcher::refuse_used_up(const Request& request, HttpConnection& connection,
                                Problem problem) {
  ProtocolEvent event = request_event(request);
  event.outcome = "script_exhausted";
  problem.summary = format("no call is left for the request {}", describe(request));
  context_.event_log.add_unscripted(std::move(event), std::move(problem));
  connection.refuse(409);
}

void Dispatcher::refuse_unmatched(const Request& request, HttpConnection& connection) {
  ProtocolEvent event = request_event(request);
  event.outcome = "unmatched";
  Problem problem{.summary = format("no route fits the request {}", describe(request))};
  if (event.protocol == "websocket") {
    problem.summary = format("no script fits the WebSocket {}{}", event.host, event.path);
  }
  if (context_.event_log.wants_unscripted()) {
    for (const auto& nearest :
         {routes_.nearest(request), cassette ? cassette->nearest(request) : std::nullopt}) {
      if (!nearest) continue;
      if (problem.detail.empty()) problem.place = nearest->place;
      problem.detail += (problem.detail.empty() ? "" : "\n") + nearest->explanation;
    }
  }
  context_.event_log.add_unscripted(std::move(event), std::move(problem));
  connection.refuse(404);
}

std::vector<std::string> Dispatcher::notes() const {
  std::vector<std::string> notes = routes_.notes();
  const auto add = [&](const std::vector<std::string>& more) {
    notes.insert(notes.end(), more.begin(), more.end());
  };
  add(websockets_.notes());
  if (tools) add(tools->notes());
  if (recorder) add(recorder->notes());
  if (cassette && cassette->unplayed() > 0) {
    notes.push_back(
        format("{} of the cassette went unplayed", count_of(cassette->unplayed(), "exchange")));
  }
  return notes;
}

}  // namespace retake::replay
