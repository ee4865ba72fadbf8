#include "schemas/capture/lists/protocol_event.h"

#include <algorithm>
#include <tuple>

namespace retake {
namespace {

constexpr size_t kLongestListedPath = 200;

void list_json_fields(const std::string& path, const Json& value, std::string& out) {
  if ((value.items().empty() && value.members().empty()) || path.size() > kLongestListedPath) {
    out += format("{}{}: {}", out.empty() ? "" : "\n", path, to_json(value));
    return;
  }
  for (size_t i = 0; i < value.items().size(); ++i) {
    list_json_fields(format("{}[{}]", path, i), value.items()[i], out);
  }
  std::vector<const JsonMember*> members;
  for (const JsonMember& member : value.members()) members.push_back(&member);
  std::sort(members.begin(), members.end(),
            [](const auto* a, const auto* b) { return a->key < b->key; });
  for (const JsonMember* member : members) {
    const std::string quoted = to_json(member->key);
    const bool is_plain = quoted.size() == member->key.size() + 2 &&
                          member->key.find_first_of(".[:") == std::string::npos;
    list_json_fields(format("{}.{}", path, is_plain ? member->key : quoted), member->value, out);
  }
}

}  // namespace

bool ProtocolEvent::operator==(const ProtocolEvent& other) const {
  const auto rest = [](const ProtocolEvent& e) {
    return std::tie(e.protocol, e.direction, e.method, e.scheme, e.host, e.path, e.query, e.status,
                    e.headers, e.frame, e.outcome);
  };
  if (rest(*this) != rest(other)) return false;
  return data == other.data || (parse_json(data) && parse_json(other.data) &&
                                field_by_field(data) == field_by_field(other.data));
}

std::string field_by_field(const std::string& data) {
  if (!trim(data).starts_with('{') && !trim(data).starts_with('[')) return data;
  const Result<Json> json = parse_json(data);
  if (!json) return data;
  std::string out;
  list_json_fields("$", *json, out);
  return out;
}

}  // namespace retake
