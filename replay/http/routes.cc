#include "replay/http/routes.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "replay/http/stream.h"
#include "replay/json_subset.h"
#include "schemas/names.h"

namespace retake::replay {

namespace {

Reply reply_of(const HttpRoute& route, const TextMap& fill_given, const ServerState& state) {
  const auto fill = [&](std::string_view text) { return state.fill(fill_given(text)); };
  Reply reply{.status = route.status,
              .delay_ms = route.delay_ms,
              .hold = route.hold,
              .fault = fault_of(route)};
  for (const auto& [name, value] : route.response_headers) {
    reply.headers.emplace_back(name, fill(value));
  }
  for (const auto& [name, value] : route.response_trailers) {
    reply.trailers.emplace_back(name, fill(value));
  }
  std::string_view type;
  if (route.stream) {
    reply.stream.emplace();
    for (const StreamPart& part : *route.stream) {
      const std::string data = fill_payload(part.data, part.is_json, fill_given, state);
      reply.stream->push_back({part.is_event ? encode_event(part.name, part.id, data) : data,
                               part.delay_ms, part.hold});
      if (part.is_event) type = "text/event-stream";
    }
  } else if (route.json) {
    reply.body = to_json(state.fill_json(map_strings(*route.json, fill_given)));
    type = "application/json";
  } else {
    reply.body = route.body_is_binary ? route.body : fill(route.body);
    if (header_lists(reply.headers, "transfer-encoding", "chunked")) {
      reply.stream = {{std::exchange(reply.body, {})}};
    }
  }
  if (!type.empty() && find_header(reply.headers, "content-type") == nullptr) {
    reply.headers.emplace_back("Content-Type", type);
  }
  return reply;
}

void fill_conditions(HttpRoute& route, const TextMap& fill_given, const ServerState& state) {
  const auto fill = [&](std::string_view text) { return state.fill(fill_given(text)); };
  route.host = host_of(route.host);
  route.path = fill(route.path);
  for (auto& [name, value] : route.query) value = fill(value);
  if (const size_t mark = route.path.find('?'); mark != std::string::npos) {
    for (auto& pair : parse_query(route.path.substr(mark + 1))) route.query.push_back(pair);
    route.path.resize(mark);
  }
  for (auto& [name, value] : route.request_headers) value = fill(value);
  if (route.request_body) route.request_body = fill(*route.request_body);
  if (route.request_json)
    route.request_json = state.fill_json(map_strings(*route.request_json, fill_given));
}

std::string name_of_route(const HttpRoute& route) {
  return format("{} {}{}", route.method, route.host,
                route.path_regex.empty() ? route.path : route.path_regex);
}

std::vector<std::string> groups_of(const std::optional<Regex>& regex, const std::string& path) {
  if (!regex) return {};
  const re2::RE2& engine = regex->engine();
  std::vector<re2::StringPiece> found(static_cast<size_t>(engine.NumberOfCapturingGroups()) + 1);
  engine.Match(path, 0, path.size(), re2::RE2::UNANCHORED, found.data(),
               static_cast<int>(found.size()));
  std::vector<std::string> groups;
  for (size_t i = 1; i < found.size(); ++i) groups.emplace_back(found[i].begin(), found[i].end());
  return groups;
}

bool has_header(const Request& request, const std::string& name, const std::string& value) {
  return std::any_of(request.headers.begin(), request.headers.end(), [&](const auto& header) {
    return header.second == value && equals_ignoring_case(header.first, name);
  });
}

/// Says how the query, the headers and the body of one request differ from what routes want.
class DetailCheck {
 public:
  explicit DetailCheck(const Request& request) : request_(request) {}

  std::vector<std::string> differences(const HttpRoute& route) {
    std::vector<std::string> found;
    if (!route.query.empty()) check_query(route, found);
    for (std::string& one : header_differences(route.request_headers, request_)) {
      found.push_back(std::move(one));
    }
    if (route.request_body && *route.request_body != request_.body) {
      const std::string& body = request_.body;
      const auto at = std::mismatch(body.begin(), body.end(), route.request_body->begin(),
                                    route.request_body->end());
      found.push_back(
          format("the body differs from request_body at byte {}", at.first - body.begin()));
    }
    if (route.request_json) check_json(*route.request_json, found);
    return found;
  }

 private:
  void check_query(const HttpRoute& route, std::vector<std::string>& found) const {
    const NameValues query = parse_query(request_.url.query);
    for (const auto& pair : route.query) {
      if (std::find(query.begin(), query.end(), pair) != query.end()) continue;
      const auto other = std::find_if(query.begin(), query.end(),
                                      [&](const auto& given) { return given.first == pair.first; });
      found.push_back(other == query.end() ? format("query {} is missing", pair.first)
                                           : format(R"(query {} is "{}", not "{}")", pair.first,
                                                    other->second, pair.second));
    }
  }

  void check_json(const Json& wanted, std::vector<std::string>& found) {
    if (!json_) json_ = parse_json(request_.body, {.keep_duplicate_keys = true});
    if (!*json_) {
      found.emplace_back("the body is not JSON");
    } else if (const auto difference = subset_difference(wanted, **json_)) {
      found.push_back("in the body, " + *difference);
    }
  }

  const Request& request_;
  std::optional<Result<Json>> json_;
};

}  // namespace

Reply::Fault fault_of(const HttpRoute& route) {
  switch (route.fault) {
    case HttpRoute::Fault::kReset: return Reply::Fault::kReset;
    case HttpRoute::Fault::kCloseMidBody: return Reply::Fault::kCloseMidBody;
    case HttpRoute::Fault::kStall: return Reply::Fault::kStall;
    case HttpRoute::Fault::kNone: break;
  }
  return route.disconnect ? Reply::Fault::kDisconnect : Reply::Fault::kNone;
}

bool fits_host(const std::string& host, const Request& request) {
  return host.empty() ? request.direct : host_fits(host, host_of(request.url.authority));
}

std::vector<std::string> header_differences(const NameValues& wanted, const Request& request) {
  std::vector<std::string> found;
  for (const auto& [name, value] : wanted) {
    if (has_header(request, name, value)) continue;
    const bool missing = find_header(request.headers, name) == nullptr;
    found.push_back(format("header {} {}", name, missing ? "is missing" : "has another value"));
  }
  return found;
}

std::string fill_payload(const std::string& data, bool is_json, const TextMap& fill,
                         const ServerState& state) {
  std::string text = fill(data);
  if (!contains(text, kKeptValueStart)) return text;
  const Result<Json> json = is_json ? parse_json(text) : fail(Error());
  return json ? to_json(state.fill_json(*json)) : state.fill(text);
}

Routes::Routes(const std::vector<HttpRoute>& routes, ServerState& state, TextMap fill)
    : state_(state), fill_(std::move(fill)) {
  for (const HttpRoute& given : routes) {
    Route& route = routes_.emplace_back(Route{&given});
    prepare(route);
    if (given.path_regex.empty()) continue;
    if (auto regex = Regex::compile(given.path_regex)) route.path_regex = std::move(*regex);
  }
}

void Routes::prepare(Route& route) const {
  const TextMap fill = [&](std::string_view text) {
    route.uses_kept = route.uses_kept || contains(text, kKeptValueStart);
    return fill_(text);
  };
  route.reply = std::make_shared<Reply>(reply_of(*route.given, fill, state_));
  route.wanted = *route.given;
  route.wanted.body = std::string();
  fill_conditions(route.wanted, fill, state_);
}

void Routes::refresh() {
  if (std::exchange(kept_version_, state_.version()) == state_.version()) return;
  for (Route& route : routes_) {
    if (route.uses_kept) prepare(route);
  }
}

bool Routes::fits_path(const Route& route, const std::string& path) {
  if (route.path_regex) return route.path_regex->found_in(path);
  return route.wanted.path == path ||
         (contains(path, "%") && route.wanted.path == url_decode(path));
}

Routes::Choice Routes::take(const Request& request) {
  Choice choice;
  refresh();
  DetailCheck check(request);
  for (Route& route : routes_) {
    if (!fits_path(route, request.url.path) || !state_.is_in(route.wanted.state.required) ||
        !equals_ignoring_case(route.wanted.method, request.method) ||
        !fits_host(route.wanted.host, request) || !check.differences(route.wanted).empty()) {
      continue;
    }
    if (route.calls < route.wanted.max_calls) {
      ++route.calls;
      state_.apply(route.given->state, request, groups_of(route.path_regex, request.url.path));
      refresh();
      return {route.reply};
    }
    choice.used_up = route.given;
  }
  return choice;
}

std::optional<Routes::Nearest> Routes::nearest(const Request& request) const {
  constexpr size_t kComparedBytes = 100;
  constexpr size_t kMethodCost = 2;
  constexpr size_t kHostCost = 4;
  constexpr size_t kPathCost = 4;
  DetailCheck check(request);
  std::optional<Nearest> nearest;
  size_t lowest_cost = 0;
  for (const Route& route : routes_) {
    const HttpRoute& wanted = route.wanted;
    std::vector<std::string> differences = check.differences(wanted);
    if (!state_.is_in(wanted.state.required)) {
      differences.push_back(state_.explain(wanted.state.required));
    }
    size_t cost = differences.size();
    const auto add = [&](size_t more, std::string difference) {
      cost += more;
      differences.insert(differences.begin(), std::move(difference));
    };
    if (!fits_path(route, request.url.path)) {
      const std::string& path = route.path_regex ? wanted.path_regex : wanted.path;
      add(kPathCost + edit_distance(path.substr(0, kComparedBytes),
                                    request.url.path.substr(0, kComparedBytes)),
          format("the path is {}, not {}", request.url.path, path));
    }
    if (!fits_host(wanted.host, request)) {
      const auto shown = [](const std::string& host) {
        return host.empty() ? "{{http_url}}" : host;
      };
      add(kHostCost, format("the host is {}, not {}", shown(host_of(request.url.authority)),
                            shown(wanted.host)));
    }
    if (!equals_ignoring_case(wanted.method, request.method)) {
      add(kMethodCost, format("the method is {}, not {}", request.method, wanted.method));
    }
    if (nearest && cost >= lowest_cost) continue;
    lowest_cost = cost;
    nearest = {wanted.place, format("The nearest route is {}, but {}.", name_of_route(wanted),
                                    join(differences, "; "))};
  }
  return nearest;
}

std::vector<std::string> Routes::notes() const {
  std::vector<std::string> notes;
  for (const Route& route : routes_) {
    if (route.calls > 0) continue;
    notes.push_back(format("the route {} was never called ({})", name_of_route(route.wanted),
                           to_string(route.wanted.place)));
  }
  return notes;
}

}  // namespace retake::replay
