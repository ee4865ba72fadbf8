#include "replay/grpc/routes.h"

#include <algorithm>

#include "base/text.h"
#include "replay/http/routes.h"
#include "replay/json_subset.h"
#include "schemas/names.h"

namespace retake::replay {

namespace {

/// A field that has its default value is not sent, and must still fit a route that names it.
void add_unsent_defaults(const Json& wanted, Json& actual) {
  if (!actual.is_object()) return;
  for (const JsonMember& member : wanted.members()) {
    const std::string text = to_json(member.value);
    if (Json* const sent = actual.find(member.key)) {
      add_unsent_defaults(member.value, *sent);
    } else if (text == "0" || text == "false" || text == "\"\"") {
      actual.set(member.key, member.value);
    }
  }
}

/// Without the strings that are only known in the run.
Json without_variables(Json value) {
  if (value.is_string() && contains(value.text(), "{{")) return {};
  for (Json& item : value.items()) item = without_variables(std::move(item));
  for (JsonMember& member : value.members())
    member.value = without_variables(std::move(member.value));
  return value;
}

}  // namespace

GrpcRoutes::GrpcRoutes(const std::vector<GrpcRoute>& routes, const ProtoSchema& schema,
                       ServerState& state, TextMap fill)
    : routes_(routes),
      schema_(schema),
      state_(state),
      fill_(std::move(fill)),
      calls_(routes.size()) {}

Result<> GrpcRoutes::check(const GrpcRoute& route, const ProtoSchema& schema) {
  const ProtoSchema::Method method = schema.method(route.http.path);
  const auto check_message = [&](const Json& message, const std::string& type) -> Result<> {
    const Json known = without_variables(message);
    const auto encoded = known.is_null() ? "" : schema.encode(known, type);
    if (encoded) return {};
    const bool is_missing = !schema.empty() && type.empty();
    return fail(Status::kBadInput, "{}: {}: {}", to_string(route.http.place),
                route.http.path.substr(1),
                is_missing ? "the descriptor set has no such method" : encoded.error().message);
  };
  if (route.http.request_json) RETAKE_TRY(check_message(*route.http.request_json, method.input));
  for (const GrpcRoute::Message& message : route.messages) {
    RETAKE_TRY(check_message(
        message.json, message.turn == GrpcTurn::kClientMessage ? method.input : method.output));
  }
  return {};
}

Json GrpcRoutes::filled(const Json& value) const {
  return state_.fill_json(map_strings(value, fill_));
}

std::optional<std::string> GrpcRoutes::difference(const Json& wanted, const std::string& type,
                                                  Json actual) const {
  const Result<std::string> encoded = schema_.encode(filled(wanted), type);
  if (!encoded) return encoded.error().message;
  const Json as_decoded = schema_.decode(*encoded, type);
  add_unsent_defaults(as_decoded, actual);
  return subset_difference(as_decoded, actual);
}

GrpcChoice GrpcRoutes::take(const GrpcCall& call) {
  const Request& request = call.request();
  GrpcChoice choice;
  for (size_t i = 0; i < routes_.size(); ++i) {
    const HttpRoute& wanted = routes_[i].http;
    if (wanted.path != request.url.path) continue;
    NameValues headers = wanted.request_headers;
    for (auto& [name, value] : headers) value = state_.fill(fill_(value));
    std::vector<std::string> differences = header_differences(headers, request);
    if (!fits_host(host_of(wanted.host), request))
      differences.emplace_back("it is for another host");
    if (!state_.is_in(wanted.state.required))
      differences.push_back(state_.explain(wanted.state.required));
    const bool reads_message = wanted.request_json || !wanted.state.keep.empty();
    if (differences.empty() && reads_message && call.messages().empty() &&
        !call.client_has_ended()) {
      return {.needs_more = true};
    }
    const Json first = reads_message && !call.messages().empty() ? call.decoded(0) : Json::object();
    if (wanted.request_json) {
      const auto found = difference(*wanted.request_json, schema_.method(wanted.path).input, first);
      if (found) differences.push_back("in the message, " + *found);
    }
    if (differences.empty() && calls_[i] < wanted.max_calls) {
      ++calls_[i];
      state_.apply(wanted.state, {.headers = request.headers, .body = to_json(first)});
      return {script_for(routes_[i])};
    }
    if (choice.used_up) continue;
    choice.used_up = differences.empty();
    choice.place = wanted.place;
    choice.explanation = choice.used_up
                             ? format("The route that fits has max_calls: {}.", wanted.max_calls)
                             : format("A route has this method, but {}.", join(differences, "; "));
  }
  return choice;
}

GrpcScript GrpcRoutes::script_for(const GrpcRoute& route) const {
  const HttpRoute& http = route.http;
  const ProtoSchema::Method method = schema_.method(http.path);
  GrpcScript script{.reply = {.headers = {{"content-type", "application/grpc"}},
                              .fault = fault_of(http),
                              .trailers = grpc_status_fields(
                                  route.status, state_.fill(fill_(route.status_message)))},
                    .place = http.place};
  for (const auto& [name, value] : http.response_headers)
    script.reply.headers.emplace_back(name, state_.fill(fill_(value)));
  for (const auto& [name, value] : http.response_trailers)
    script.reply.trailers.emplace_back(name, state_.fill(fill_(value)));

  const auto is_for_client = [](const auto& message) {
    return message.turn != GrpcTurn::kServerMessage;
  };
  if (std::none_of(route.messages.begin(), route.messages.end(), is_for_client)) {
    script.turns.push_back({GrpcTurn::kClientEnd});
  }
  if (!http.hold.empty() || http.delay_ms > 0) {
    script.turns.push_back(
        {.kind = GrpcTurn::kServerHeaders, .delay_ms = http.delay_ms, .hold = http.hold});
  }
  for (const GrpcRoute::Message& message : route.messages) {
    script.turns.push_back({message.turn,
                            [this, &message, method]() -> Result<std::string> {
                              return message.json.is_null()
                                         ? message.bytes
                                         : schema_.encode(filled(message.json), method.output);
                            },
                            [this, &message, method](const Json& actual) {
                              return difference(message.json, method.input, actual);
                            },
                            message.delay_ms, message.hold});
  }
  return script;
}

std::vector<std::string> GrpcRoutes::notes() const {
  std::vector<std::string> notes;
  for (size_t i = 0; i < routes_.size(); ++i) {
    if (calls_[i] > 0) continue;
    const HttpRoute& route = routes_[i].http;
    notes.push_back(
        format("the route {} was never called ({})", route.path.substr(1), to_string(route.place)));
  }
  return notes;
}

}  // namespace retake::replay
