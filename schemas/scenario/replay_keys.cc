#include <algorithm>
#include <cctype>
#include <set>

#include "base/encoding.h"
#include "base/os/signals.h"
#include "schemas/scenario/internal.h"
#include "schemas/scenario/replay_table.h"
#include "schemas/scenario/variables.h"

namespace retake {

std::string shape::replay_keys::host_pattern_rule(std::string_view text) {
  return host_rule(replace_all(text, "*", "x"));
}

std::string shape::replay_keys::grpc_method_rule(std::string_view text) {
  const auto parts = split(text.substr(text.starts_with('/') ? 1 : 0), '/');
  const bool is_method = parts.size() == 2 && !parts[0].empty() && !parts[1].empty();
  return is_method ? "" : "expected a method such as shop.v1.Orders/Get";
}

std::string shape::replay_keys::kept_source_rule(std::string_view text) {
  for (const std::string_view start : {"json.", "json[", "query.", "form.", "header."}) {
    if (text.starts_with(start) && text.size() > start.size()) return "";
  }
  const bool is_group = text.starts_with("path.") && parse_integer(text.substr(5)).value_or(0) > 0;
  if (is_group || text == "body" || text == "json" || text == "path") return "";
  return "expected body, json, json.PATH, query.NAME, form.NAME, header.NAME, path or path.GROUP";
}

namespace {

std::int64_t max_calls_of(const Json& keys) {
  const Json& calls = keys["max_calls"];
  // A route for a state answers for as long as that state lasts.
  const std::int64_t usual = keys.find("state") != nullptr ? kUnlimitedCalls : 1;
  return calls.is_string() ? kUnlimitedCalls : calls.integer().value_or(usual);
}

bool is_structure(const Json& value) { return value.is_array() || value.is_object(); }

std::vector<std::string> lower_case_texts_of(const Json& list) {
  std::vector<std::string> texts = texts_of(list);
  for (std::string& text : texts) text = to_lower(text);
  return texts;
}

MatchRules match_rules_of(const Json& keys) {
  const auto only = [&](std::string_view key) {
    return keys[key].is_array() ? std::optional(texts_of(keys[key])) : std::nullopt;
  };
  return {lower_case_texts_of(keys["headers"]),
          lower_case_texts_of(keys["ignore_headers"]),
          only("query"),
          texts_of(keys["ignore_query"]),
          only("json"),
          texts_of(keys["ignore_json"]),
          lower_case_texts_of(keys["hosts"])};
}

/// A scalar as it was written, and anything else as JSON.
std::string payload_of(const Json& value) {
  // The usual end of a model's stream, which without quotes is a list to YAML.
  if (value.items().size() == 1 && value.items()[0].text() == "DONE") return "[DONE]";
  return value.is_array() || value.is_object() ? to_json(value) : value.text();
}

NameValues name_values_of(const Json& map) {
  NameValues pairs;
  for (const JsonMember& member : map.members()) {
    if (!member.value.is_array()) pairs.emplace_back(member.key, member.value.text());
    for (const Json& item : member.value.items()) pairs.emplace_back(member.key, item.text());
  }
  return pairs;
}

std::optional<Json> json_member(const Json& keys, std::string_view key) {
  const Json* value = keys.find(key);
  return value != nullptr ? std::make_optional(*value) : std::nullopt;
}

void move_query_out_of_path(HttpRoute& route) {
  const size_t mark = route.path.find('?');
  if (mark == std::string::npos) return;
  for (const std::string_view pair : split(std::string_view(route.path).substr(mark + 1), '&')) {
    if (pair.empty()) continue;
    const size_t equals = std::min(pair.find('='), pair.size());
    route.query.emplace_back(url_decode(pair.substr(0, equals), true),
                             url_decode(pair.substr(std::min(equals + 1, pair.size())), true));
  }
  route.path.resize(mark);
}

class WorldReader {
 public:
  WorldReader(Checker& checker, Scenario& scenario) : checker_(checker), scenario_(scenario) {}

  void read(const Json& document) {
    const Json& replay = document["replay"];
    ReplayScript& script = scenario_.replay;
    script.http = all(replay["http"], "replay.http", &WorldReader::route);
    script.websocket_messages = texts_of(replay["websocket_messages"]);
    script.websocket_connections = all(replay["websocket_connections"],
                                       "replay.websocket_connections", &WorldReader::connection);
    script.cassette = checker_.path_from(replay["cassette"]);
    script.match = match_rules_of(replay["match"]);
    script.grpc = all(replay["grpc"], "replay.grpc", &WorldReader::grpc_route);
    script.descriptor_set = checker_.path_from(replay["descriptor_set"]);
    take(replay["http2"], script.http2);
    check_state_names(replay);
    script.tools = all(replay["tools"], "replay.tools", &WorldReader::tool);
    scenario_.command_shims = all(document["command_shims"], "command_shims", &WorldReader::shim);
    scenario_.services = all(document["services"], "services", &WorldReader::service);
    check_names_differ(replay["tools"], "replay.tools");
    check_names_differ(document["command_shims"], "command_shims");
    check_names_differ(document["services"], "services");
  }

 private:
  template <typename T>
  std::vector<T> all(const Json& list, const std::string& key,
                     T (WorldReader::*read_one)(const Json&, const std::string&)) {
    std::vector<T> values;
    each_item(list, key, [&](const Json& item, const std::string& item_key) {
      values.push_back((this->*read_one)(item, item_key));
    });
    return values;
  }

  void check_names_differ(const Json& list, std::string_view key) {
    std::set<std::string_view> names;
    each_item(list, key, [&](const Json& item, const std::string& item_key) {
      const Json& name = item["name"];
      if (name.is_string() && !names.insert(name.text()).second) {
        checker_.report(name, item_key + ".name", "duplicate name: an earlier entry has it too");
      }
    });
  }

  StateRule state_rule(const Json& keys, const std::string& key) {
    StateRule rule{texts_of(keys["state"]), keys["next_state"].text(),
                   name_values_of(keys["keep"])};
    for (const Json& state : keys["state"].items())
      required_states_.emplace_back(&state, key + ".state");
    entered_states_.insert(rule.next);
    for (const auto& [name, source] : rule.keep) kept_names_.insert(name);
    return rule;
  }

  /// A misspelt name would only make a route never fit, or a reply lack a value.
  void check_state_names(const Json& replay) {
    for (const auto& [state, key] : required_states_) {
      const std::string& name = state->text();
      if (entered_states_.contains(name) || name.substr(machine_of(name).size()) == kFirstState)
        continue;
      checker_.report(*state, key,
                      format("no next_state leads to it, and the first state is {}{}",
                             machine_of(name), kFirstState));
    }
    for (const std::string& name : names_in(to_json(replay), "kept.")) {
      if (kept_names_.contains(name)) continue;
      checker_.report(replay, "replay",
                      format("{}{}}}}} is used, and no \"keep\" has that name", kKeptValueStart,
                             printable(name)));
    }
  }

  void check_at_most_one(const Json& keys, const std::string& key,
                         std::initializer_list<const char*> names) {
    const char* first = nullptr;
    for (const char* name : names) {
      const Json* value = keys.find(name);
      if (value == nullptr) continue;
      if (first != nullptr) {
        checker_.report(*value, format("{}.{}", key, name),
                        format("cannot stand beside \"{}\"; keep one of them", first));
      }
      first = name;
    }
  }

  void check_bytes(const Json& value, const std::string& key, size_t most) {
    if (value.text().size() <= most) return;
    checker_.report(value, key, format("longer than the {} bytes that WebSocket allows", most));
  }

  std::int64_t delay(const Json& keys, const std::string& key) {
    constexpr std::int64_t kLongestRealDelay = 30'000;
    const std::int64_t delay_ms = keys["delay_ms"].integer().value_or(0);
    if (delay_ms > kLongestRealDelay && !scenario_.clock) {
      checker_.report(keys["delay_ms"], key + ".delay_ms",
                      format("more than {} needs a virtual \"clock\"", kLongestRealDelay));
    }
    return delay_ms;
  }

  StreamPart part(const Json& keys, const std::string& key) {
    const bool is_event = keys.find("event") != nullptr;
    for (const char* name : {"name", "id"}) {
      if (!is_event && keys.find(name) != nullptr) {
        checker_.report(keys[name], format("{}.{}", key, name), "only an \"event\" has this key");
      }
    }
    return {.is_event = is_event,
            .data = payload_of(keys[is_event ? "event" : "data"]),
            .name = keys["name"].text(),
            .id = keys["id"].text(),
            .delay_ms = delay(keys, key),
            .hold = keys["hold"].text(),
            .is_json = is_structure(keys[is_event ? "event" : "data"])};
  }

  void read_response(const Json& keys, const std::string& key, HttpRoute& route) {
    check_at_most_one(keys, key, {"body", "json", "body_file", "body_base64", "stream"});
    take(keys["status"], route.status);
    route.response_headers = name_values_of(keys["response_headers"]);
    route.response_trailers = name_values_of(keys["response_trailers"]);
    route.body_is_binary = keys.find("body_base64") != nullptr;
    route.body = route.body_is_binary ? from_base64(keys["body_base64"].text()).value_or("")
                                      : keys["body"].text();
    route.json = json_member(keys, "json");
    route.body_file = checker_.path_from(keys["body_file"]);
    if (keys["stream"].is_array()) {
      route.stream = all(keys["stream"], key + ".stream", &WorldReader::part);
    }
    route.delay_ms = delay(keys, key);
    take(keys["hold"], route.hold);
    take(keys["disconnect"], route.disconnect);
    if (route.disconnect) check_at_most_one(keys, key, {"disconnect", "fault"});
    take_choice(keys["fault"], "none reset close_mid_body stall", route.fault);
  }

  HttpRoute route(const Json& keys, const std::string& key) {
    HttpRoute route{.host = to_lower(keys["host"].text()),
                    .path = keys["path"].text(),
                    .path_regex = keys["path_regex"].text(),
                    .query = name_values_of(keys["query"]),
                    .request_headers = name_values_of(keys["request_headers"]),
                    .max_calls = max_calls_of(keys),
                    .state = state_rule(keys, key),
                    .place = checker_.place_of(keys)};
    take(keys["method"], route.method);
    for (char& c : route.method) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    move_query_out_of_path(route);
    take(keys["request_body"], route.request_body);
    route.request_json = json_member(keys, "request_json");
    read_response(keys, key, route);
    return route;
  }

  GrpcRoute::Message grpc_message(const Json& keys, const std::string& key) {
    const bool expects = keys.find("expect") != nullptr;
    const bool ends = keys.find("end") != nullptr;
    return {expects ? GrpcTurn::kClientMessage
            : ends  ? GrpcTurn::kClientEnd
                    : GrpcTurn::kServerMessage,
            keys[expects ? "expect" : "json"], from_base64(keys["base64"].text()).value_or(""),
            delay(keys, key), keys["hold"].text()};
  }

  GrpcRoute grpc_route(const Json& keys, const std::string& key) {
    GrpcRoute made{.http = route(keys, key),
                   .messages = all(keys["messages"], key + ".messages", &WorldReader::grpc_message),
                   .status_message = keys["status_message"].text()};
    const std::string& method = keys["method"].text();
    made.http.path = method.starts_with('/') ? method : "/" + method;
    if (made.http.json) made.messages.push_back({.json = *made.http.json});
    const auto names = split(shape::replay_keys::kGrpcStatusNames, ' ');
    const auto named = std::find(names.begin(), names.end(), to_lower(keys["status"].text()));
    made.status = static_cast<int>(named != names.end() ? named - names.begin()
                                                        : keys["status"].integer().value_or(0));
    return made;
  }

  WebSocketMessage message(const Json& keys, const std::string& key) {
    using Kind = WebSocketMessage::Kind;
    WebSocketMessage message{.data = keys.is_string() ? keys.text() : payload_of(keys["data"]),
                             .delay_ms = delay(keys, key),
                             .hold = keys["hold"].text(),
                             .is_json = is_structure(keys["data"]),
                             .state = state_rule(keys, key)};
    if (!message.state.keep.empty() && keys.find("expect") == nullptr) {
      checker_.report(keys["keep"], key + ".keep", "only an \"expect\" has a message to keep from");
    }
    if (const Json* bytes = keys.find("base64")) {
      message.kind = Kind::kBinary;
      message.data = from_base64(bytes->text()).value_or("");
    } else if (const Json* payload = keys.find("ping")) {
      message.kind = Kind::kPing;
      message.data = payload->text() == "true" ? "" : payload->text();
      check_bytes(*payload, key + ".ping", 125);
    } else if (const Json* regex = keys.find("expect")) {
      message.kind = Kind::kExpect;
      message.data = regex->text();
    }
    return message;
  }

  WebSocketScript connection(const Json& keys, const std::string& key) {
    WebSocketScript script{
        .host = to_lower(keys["host"].text()),
        .path = keys["path"].text(),
        .messages = all(keys["messages"], key + ".messages", &WorldReader::message),
        .close_reason = keys["close_reason"].text(),
        .state = state_rule(keys, key),
        .place = checker_.place_of(keys)};
    take(keys["disconnect_after"], script.disconnect_after);
    take(keys["close_code"], script.close_code);
    if (!script.close_reason.empty() && !script.close_code) script.close_code = 1000;
    const int code = script.close_code.value_or(1000);
    if ((code >= 1004 && code <= 1006) || (code >= 1015 && code < 3000)) {
      checker_.report(keys["close_code"], key + ".close_code",
                      "a close frame can carry 1000 to 1003, 1007 to 1014, and 3000 to 4999");
    }
    check_bytes(keys["close_reason"], key + ".close_reason", 123);
    return script;
  }

  void check_tool_server(const Json& keys, const std::string& key, const ScriptedTool& tool) {
    const auto refuse_unless = [&](bool allowed, const char* name, std::string_view why) {
      if (!allowed && keys.find(name) != nullptr)
        checker_.report(keys[name], format("{}.{}", key, name), why);
    };
    refuse_unless(!tool.url.empty(), "headers", "only a server with a \"url\" has this key");
    refuse_unless(!tool.command.empty(), "environment",
                  "only a server with a \"command\" has this key");
    refuse_unless(tool.is_server(), "inherit_environment", "only a real server has this key");
    if (!tool.is_server()) return;
    for (const char* name : {"description", "input_schema"}) {
      refuse_unless(false, name, "a real server describes its own tools");
    }
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_';
    };
    refuse_unless(std::all_of(tool.name.begin(), tool.name.end(), is_plain), "name",
                  "a server's name has only letters, digits, dashes and underscores");
    refuse_unless(!scenario_.replay.cassette.empty(), tool.url.empty() ? "command" : "url",
                  "a real server needs replay.cassette, to hold its calls");
  }

  ScriptedTool tool(const Json& keys, const std::string& key) {
    ScriptedTool tool{.name = keys["name"].text(),
                      .description = keys["description"].text(),
                      .input_schema = json_member(keys, "input_schema").value_or(Json::object()),
                      .place = checker_.place_of(keys),
                      .command = read_command(checker_, keys["command"], scenario_),
                      .url = keys["url"].text(),
                      .headers = name_values_of(keys["headers"]),
                      .environment = name_values_of(keys["environment"]),
                      .inherit_environment = texts_of(keys["inherit_environment"])};
    check_tool_server(keys, key, tool);
    for (const Json& call : keys["calls"].items()) {
      tool.calls.push_back({json_member(call, "arguments"),
                            json_member(call, "result").value_or(""), call["is_error"].is_true(),
                            max_calls_of(call)});
    }
    return tool;
  }

  CommandShim::Route shim_route(const Json& keys, const std::string& key) {
    CommandShim::Route route{.max_calls = max_calls_of(keys), .place = checker_.place_of(keys)};
    if (keys["arguments"].is_array()) route.arguments = texts_of(keys["arguments"]);
    each_item(keys["outputs"], key + ".outputs", [&](const Json& output, const std::string& at) {
      const std::int64_t earliest = route.outputs.empty() ? 0 : route.outputs.back().at_ms;
      route.outputs.push_back({output["stream"].text() == "stderr", output["data"].text(),
                               output["at_ms"].integer().value_or(earliest)});
      if (route.outputs.back().at_ms < earliest) {
        checker_.report(output["at_ms"], at + ".at_ms", "outputs must be in order");
      }
    });
    take(keys["exit_code"], route.exit_code);
    if (const Json* signal = keys.find("signal")) route.signal = signal_number(signal->text());
    return route;
  }

  CommandShim shim(const Json& keys, const std::string& key) {
    const Json& name = keys["name"];
    if (scenario_.programs.contains(name.text())) {
      checker_.report(name, key + ".name", "\"programs\" has this name too; keep one of them");
    }
    return {name.text(), all(keys["routes"], key + ".routes", &WorldReader::shim_route)};
  }

  Service::Ready readiness(const Json& keys) const {
    Service::Ready ready{.command = read_command(checker_, keys["command"], scenario_)};
    if (keys.members().empty()) return ready;
    take_choice(keys.members()[0].key, "quiet port http output command", ready.kind);
    take(keys["port"], ready.port);
    take(keys["http"], ready.text);
    take(keys["output"], ready.text);
    return ready;
  }

  Service service(const Json& keys, const std::string& /*key*/) {
    const NameValues environment = name_values_of(keys["environment"]);
    Service service{.name = keys["name"].text(),
                    .command = read_command(checker_, keys["command"], scenario_),
                    .environment = {environment.begin(), environment.end()},
                    .ready = readiness(keys["ready"]),
                    .place = checker_.place_of(keys)};
    if (const Json* health = keys.find("health")) {
      service.health = Service::Health{read_command(checker_, (*health)["command"], scenario_)};
      take((*health)["interval_ms"], service.health->interval_ms);
      take((*health)["timeout_ms"], service.health->timeout_ms);
    }
    take(keys["restart"]["max_retries"], service.max_retries);
    take(keys["restart"]["backoff_ms"], service.backoff_ms);
    return service;
  }

  Checker& checker_;
  Scenario& scenario_;
  std::vector<std::pair<const Json*, std::string>> required_states_;  ///< Each with its key.
  std::set<std::string> entered_states_;
  std::set<std::string> kept_names_;
};

}  // namespace

void read_replay_keys(Checker& checker, const Json& document, Scenario& scenario) {
  WorldReader(checker, scenario).read(document);
}

}  // namespace retake
