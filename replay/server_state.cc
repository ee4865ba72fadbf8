#include "replay/server_state.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "replay/json_path.h"

namespace retake::replay {

namespace {

/// A null where the request has no such value.
Json value_in_request(std::string_view source, const Request& request,
                      const std::vector<std::string>& groups) {
  const std::string_view part = source.substr(0, source.find_first_of(".["));
  std::string_view rest = source.substr(part.size());
  if (rest.starts_with('.')) rest.remove_prefix(1);
  if (part == "body") return request.body;
  if (part == "header") return header_value(request.headers, rest);
  if (part == "path") {
    const auto group = static_cast<size_t>(parse_integer(rest).value_or(0));
    if (group > groups.size()) return {};
    return url_decode(group == 0 ? request.url.path : groups[group - 1]);
  }
  if (part == "json") {
    const Result<Json> body = parse_json(request.body, {.keep_duplicate_keys = true});
    return body ? JsonPath(rest).find_in(*body) : Json();
  }
  for (const auto& [name, value] : parse_query(part == "form" ? request.body : request.url.query)) {
    if (name == rest) return value;
  }
  return {};
}

}  // namespace

std::string ServerState::current_of(std::string_view machine) const {
  const auto found = current_.find(machine);
  return found != current_.end() ? found->second : format("{}{}", machine, kFirstState);
}

bool ServerState::is_in(const std::vector<std::string>& states) const {
  return states.empty() || std::any_of(states.begin(), states.end(), [this](const auto& state) {
           return current_of(machine_of(state)) == state;
         });
}

std::string ServerState::explain(const std::vector<std::string>& states) const {
  return format("the state is {}, not {}", current_of(machine_of(states.front())),
                join(states, " or "));
}

void ServerState::apply(const StateRule& rule, const Request& request,
                        const std::vector<std::string>& groups) {
  for (const auto& [name, source] : rule.keep) {
    kept_[name] = value_in_request(source, request, groups);
    ++version_;
  }
  if (rule.next.empty()) return;
  current_[std::string(machine_of(rule.next))] = rule.next;
  std::erase_if(watchers_, [](const auto& watcher) { return watcher.expired(); });
  for (const auto& watcher : std::vector(watchers_)) {
    if (const auto call = watcher.lock()) (*call)();
  }
}

std::string ServerState::fill(std::string_view text) const {
  std::string out;
  for (size_t open = 0; (open = text.find(kKeptValueStart)) != std::string_view::npos;) {
    const size_t close = text.find("}}", open);
    if (close == std::string_view::npos) break;
    out += text.substr(0, open);
    const size_t name = open + kKeptValueStart.size();
    const auto found = kept_.find(text.substr(name, close - name));
    if (found != kept_.end() && !found->second.is_null()) {
      out += found->second.is_string() ? found->second.text() : to_json(found->second);
    }
    text.remove_prefix(close + 2);
  }
  return out.append(text);
}

Json ServerState::fill_json(Json value) const {
  if (value.is_string()) {
    const std::string_view text = value.text();
    if (!text.starts_with(kKeptValueStart) || text.find("}}") != text.size() - 2) return fill(text);
    const size_t name = kKeptValueStart.size();
    const auto found = kept_.find(text.substr(name, text.size() - 2 - name));
    return found != kept_.end() ? found->second : Json();
  }
  for (Json& item : value.items()) item = fill_json(std::move(item));
  for (JsonMember& member : value.members()) member.value = fill_json(std::move(member.value));
  return value;
}

}  // namespace retake::replay
