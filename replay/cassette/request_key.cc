#include "replay/cassette/request_key.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "replay/json_path.h"
#include "replay/json_subset.h"
#include "replay/scrubber.h"
#include "schemas/secret_marks.h"

namespace retake::replay {

namespace {

constexpr size_t kLongestFieldPath = 200;

/// Fields with the same name keep their order, which can mean something.
void add_parameters(std::string_view kind, std::string_view text, const MatchRules& rules,
                    RequestKey& key) {
  std::map<std::string, size_t> counts;
  for (auto& [name, value] : parse_query(text)) {
    const bool counts_not = rules.query && std::find(rules.query->begin(), rules.query->end(),
                                                     name) == rules.query->end();
    if (counts_not || value == kIgnored) continue;
    const size_t count = ++counts[name];
    key[format("{} {}{}", kind, url_encode(name), count > 1 ? format(" ({})", count) : "")] =
        std::move(value);
  }
}

void add_json_fields(const std::string& path, const Json& value, RequestKey& key) {
  if (value.text() == kIgnored) return;
  if ((value.items().empty() && value.members().empty()) || path.size() > kLongestFieldPath) {
    // That a member is left out, and that it is ignored, must come to the same.
    if (path != "json" || !value.is_object()) key[path] = to_json(sort_keys(value));
    return;
  }
  const bool is_top = path == "json";
  for (size_t i = 0; i < value.items().size(); ++i) {
    add_json_fields(format("{}{}[{}]", path, is_top ? " " : "", i), value.items()[i], key);
  }
  for (const JsonMember& member : value.members()) {
    const bool is_plain =
        !member.key.empty() && member.key.find_first_of(".[\"") == std::string::npos;
    add_json_fields(
        format("{}{}{}", path, is_top ? ' ' : '.', is_plain ? member.key : to_json(member.key)),
        member.value, key);
  }
}

/// A secret or a pattern in a number's place leaves a bare placeholder, which is no JSON.
std::string with_placeholders_quoted(std::string_view text) {
  std::string out;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string && c == '\\' && at + 1 < text.size()) {
      out.append(text.substr(at++, 2));
      continue;
    }
    in_string = in_string != (c == '"');
    if (!in_string && c == '<') out += '"';
    out += c;
    if (!in_string && c == '>') out += '"';
  }
  return out;
}

void add_body(const std::string& body, const MatchRules& rules, RequestKey& key) {
  if (body.empty()) return;
  const bool may_be_json = trim(body).starts_with('{') || trim(body).starts_with('[');
  Result<Json> json = parse_json(may_be_json ? with_placeholders_quoted(body) : body);
  if (!json) {
    key["body"] = body;
  } else if (!rules.json) {
    add_json_fields("json", *json, key);
  } else {
    for (const std::string& path : *rules.json) {
      const std::vector<Json*> values = JsonPath(path).all_in(*json);
      for (size_t i = 0; i < values.size(); ++i) {
        add_json_fields(format("json {}{}", path, i > 0 ? format(" ({})", i + 1) : ""), *values[i],
                        key);
      }
    }
  }
}

size_t next_open_place(std::string_view pattern) {
  return std::min(pattern.find(kRedacted), pattern.find(kIgnored));
}

/// A long value is left out whole, because half of a secret would not be recognized.
std::string shown_field(const RequestKey& key, const std::string& name, char sign) {
  constexpr size_t kLongestShown = 2000;
  const auto found = key.find(name);
  if (found == key.end()) return "";
  const std::string& value = found->second;
  return format("\n{} {}: {}", sign, name,
                value.size() <= kLongestShown ? printable(value) : count_of(value.size(), "byte"));
}

}  // namespace

RequestKey key_of_request(const Request& request, const MatchRules& rules) {
  RequestKey key = {{"method", request.url.is_websocket() ? "WebSocket"
                               : request.is_grpc()        ? "gRPC"
                                                          : to_lower(request.method)},
                    {"host", host_of(request.url.authority)},
                    {"path", url_decode(request.url.path)}};
  add_parameters("query", request.url.query, rules, key);
  for (const std::string& name : rules.headers) {
    if (const std::string* value = find_header(request.headers, name))
      key["header " + name] = *value;
  }
  if (media_type(request.headers) == "application/x-www-form-urlencoded" &&
      !parse_json(with_placeholders_quoted(request.body))) {
    add_parameters("form", request.body, rules, key);
  } else {
    add_body(request.body, rules, key);
  }
  return key;
}

RequestKey key_of_message(const std::string& message, const MatchRules& rules) {
  RequestKey key;
  add_body(message, rules, key);
  return key;
}

bool has_open_places(const RequestKey& recorded) {
  return std::any_of(recorded.begin(), recorded.end(), [](const auto& field) {
    return next_open_place(field.second) != std::string_view::npos ||
           (field.first == "host" && contains(field.second, "*"));
  });
}

KeyComparison::KeyComparison(const RequestKey& recorded, const RequestKey& actual,
                             bool takes_any_secret)
    : recorded_(recorded), actual_(actual), takes_any_secret_(takes_any_secret) {
  for (const auto& [name, pattern] : recorded) {
    const auto found = actual.find(name);
    if (found == actual.end() || !field_fits(name, pattern, found->second))
      differing_.push_back(name);
  }
  for (const auto& [name, value] : actual) {
    if (!recorded.contains(name)) differing_.push_back(name);
  }
  std::sort(differing_.begin(), differing_.end());
}

bool KeyComparison::field_fits(const std::string& name, std::string_view pattern,
                               std::string_view value) {
  if (pattern == value) return true;
  if (name == "host") return host_fits(std::string(pattern), std::string(value));
  if (name.starts_with("json") && pattern.starts_with('"') && !value.starts_with('"')) {
    pattern = pattern.substr(1, pattern.size() - 2);  // It may have been a number.
    if (pattern != kRedacted) return false;
  }
  for (size_t place = 0; (place = next_open_place(pattern)) != std::string_view::npos;) {
    if (!value.starts_with(pattern.substr(0, place))) return false;
    const bool is_secret = pattern.substr(place).starts_with(kRedacted);
    value.remove_prefix(place);
    pattern.remove_prefix(place + (is_secret ? kRedacted : kIgnored).size());
    const std::string_view literal = pattern.substr(0, next_open_place(pattern));
    const size_t size = literal.size() == pattern.size()
                            ? value.size() - std::min(value.size(), literal.size())
                            : value.find(literal, 1);
    if (size == 0 || size == std::string_view::npos) return false;
    const std::string_view taken = value.substr(0, size);
    value.remove_prefix(size);
    if (!is_secret || taken == kRedacted) continue;
    if (taken.starts_with(kSecretMarkStart) && taken.find('>') == size - 1) continue;
    if (!takes_any_secret_ || (name == "path" && contains(taken, "/"))) return false;
    secrets_.emplace_back(taken);
  }
  return pattern == value;
}

std::string KeyComparison::diff() const {
  constexpr size_t kMostFieldsShown = 20;
  std::string lines;
  for (size_t i = 0; i < std::min(differing_.size(), kMostFieldsShown); ++i) {
    lines += shown_field(recorded_, differing_[i], '-') + shown_field(actual_, differing_[i], '+');
  }
  if (differing_.size() > kMostFieldsShown)
    lines += format("\nand {} more", differing_.size() - kMostFieldsShown);
  return lines;
}

}  // namespace retake::replay
