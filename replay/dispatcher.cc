#include "replay/dispatcher.h"

#include "base/text.h"

namespace retake::replay {

Dispatcher::Dispatcher(ServerContext& context, const ReplayScript& script,
                       const ProtoSchema& schema, const TextMap& fill)
    : context_(context),
      schema_(schema),
      routes_(script.http, context.state, fill),
      grpc_routes_(script.grpc, schema, context.state, fill),
      websockets_(script, context.state, fill) {}

void Dispatcher::serve(Responder& responder) {
  const Request& request = responder.request();
  context_.event_log.count_request(request.url.path);
  if (request.is_grpc()) {
    return GrpcCall::start(context_, responder, schema_,
                           [this](GrpcCall& call) { serve_call(call); });
  }
  if (tools && tools->serves(request)) return tools->serve(responder);
  const bool is_websocket = request.url.is_websocket();
  if (is_websocket && !admit_websocket(responder)) return;
  auto script = is_websocket ? websockets_.take(request) : WebSocketScripts::Choice();
  if (script.script) return converse(responder, std::move(*script.script));
  Routes::Choice route = routes_.take(request);
  if (route.reply) return answer(responder, std::move(route.reply));

  const Cassette::Choice recorded = cassette ? cassette->take(request) : Cassette::Choice();
  if (recorded.entry != nullptr && recorded.entry->is_websocket()) {
    converse(responder, cassette->script_for(*recorded.entry));
  } else if (recorded.entry != nullptr) {
    answer(responder, cassette->reply_for(request, *recorded.entry));
  } else if (recorder && !request.url.authority.empty()) {
    may_forward(request) ? recorder->forward(responder) : responder.refuse(502);
  } else if (script.used_up) {
    drop_websocket(responder);
  } else if (route.used_up != nullptr) {
    refuse_used_up(responder, {.detail = format("The last route that fits has max_calls: {}.",
                                                route.used_up->max_calls),
                               .place = route.used_up->place});
  } else if (recorded.used_up != nullptr) {
    refuse_used_up(
        responder,
        {.detail =
             format("Only a GET is replayed more often than it was recorded; the last that fits "
                    "is entry {}.",
                    recorded.used_up->number),
         .place = recorded.used_up->place});
  } else {
    refuse_unmatched(responder);
  }
}

void Dispatcher::serve_call(GrpcCall& call) {
  const Request& request = call.request();
  GrpcChoice choice = grpc_routes_.take(call);
  if (!choice.script && !choice.needs_more && cassette) {
    GrpcChoice recorded = cassette->take(call);
    if (recorded.script || recorded.needs_more || choice.explanation.empty())
      choice = std::move(recorded);
  }
  if (choice.script) return call.play(std::move(*choice.script));
  if (choice.needs_more) return;
  if (recorder && !request.url.authority.empty()) {
    Request whole = request;
    whole.body = join(call.messages(), "");
    if (may_forward(whole)) return recorder->forward(call);
    return call.finish_with_error(kGrpcUnavailable, "retake could not record the call",
                                  EventOutcome::kRefused);
  }
  if (const auto nearest =
          choice.explanation.empty() && cassette ? cassette->nearest(request) : std::nullopt) {
    choice = {.explanation = nearest->explanation, .place = nearest->place};
  }
  call.refuse(choice.used_up ? EventOutcome::kScriptExhausted : EventOutcome::kUnmatched,
              {.summary = format("no {} the gRPC call {}{}",
                                 choice.used_up ? "call is left for" : "route fits",
                                 host_of(request.url.authority), request.url.path),
               .detail = choice.explanation,
               .place = choice.place});
}

bool Dispatcher::may_forward(const Request& request) {
  if (!cassette || !cassette->has_stand_in(request)) return true;
  recorder->recording().add_problem(request, needs_whole_recording());
  return false;
}

bool Dispatcher::in_flight() const {
  return (recorder && recorder->in_flight()) ||
         (tools && tools->servers && tools->servers->in_flight());
}

void Dispatcher::answer(Responder& responder, std::shared_ptr<const Reply> reply) {
  const Request& request = responder.request();
  auto exchange = context_.event_log.begin();
  ProtocolEvent event = request_event(request);
  event.outcome = EventOutcome::kMatched;
  context_.event_log.add(*exchange, std::move(event));
  responder.play(std::move(reply), std::move(exchange));
}

bool Dispatcher::admit_websocket(Responder& responder) {
  if (++context_.websockets <= context_.limits.connections) return true;
  context_.event_log.truncate("connections");
  responder.switch_to_websocket({});
  responder.end_reply(Reply::Fault::kDisconnect);
  return false;
}

void Dispatcher::converse(Responder& responder, DialogueScript script) {
  const Result<> started = WebSocketPlayer::start(context_, responder, std::move(script));
  if (started) return;
  if (problems.empty()) problems.push_back({started.error().status, started.error().message});
  responder.refuse(500);
}

void Dispatcher::drop_websocket(Responder& responder) {
  const Request& request = responder.request();
  ProtocolEvent event = event_about(request, "sent");
  event.outcome = EventOutcome::kScriptExhausted;
  context_.event_log.add_unscripted(
      std::move(event), {.summary = format("no script is left for the WebSocket {}{}",
                                           host_of(request.url.authority), request.url.path),
                         .detail = "Each item of websocket_connections serves one connection."});
  responder.switch_to_websocket({});
  responder.end_reply(Reply::Fault::kDisconnect);
}

void Dispatcher::refuse_used_up(Responder& responder, Problem problem) {
  const Request& request = responder.request();
  ProtocolEvent event = request_event(request);
  event.outcome = EventOutcome::kScriptExhausted;
  problem.summary = format("no call is left for the request {}", describe(request));
  context_.event_log.add_unscripted(std::move(event), std::move(problem));
  responder.refuse(409);
}

void Dispatcher::refuse_unmatched(Responder& responder) {
  const Request& request = responder.request();
  ProtocolEvent event = request_event(request);
  event.outcome = EventOutcome::kUnmatched;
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
  responder.refuse(404);
}

std::vector<std::string> Dispatcher::notes() const {
  std::vector<std::string> notes = routes_.notes();
  const auto add = [&](const std::vector<std::string>& more) {
    notes.insert(notes.end(), more.begin(), more.end());
  };
  add(websockets_.notes());
  if (tools) add(tools->notes());
  add(grpc_routes_.notes());
  const std::vector<const HarEntry*> unplayed =
      cassette ? cassette->unplayed() : std::vector<const HarEntry*>();
  if (unplayed.empty()) return notes;
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(unplayed.size(), kMostNamed); ++i) {
    names.push_back(format("entry {}, {}", unplayed[i]->number, describe(unplayed[i]->request)));
  }
  if (unplayed.size() > kMostNamed) names.emplace_back("...");
  notes.push_back(format("{} of the cassette went unplayed ({}); --prune-cassette removes them",
                         count_of(unplayed.size(), "exchange"), join(names, "; ")));
  return notes;
}

}  // namespace retake::replay
