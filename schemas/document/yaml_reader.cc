// The only user of libyaml's parser. Depth, alias and size limits are ours to set.
#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "schemas/document/yaml.h"

namespace retake {
namespace {

constexpr size_t kMaxYamlDepth = 64;
/// What anchors and aliases may copy in all, where a value weighs its text and kValueWeight more.
constexpr size_t kMaxCopiedWeight = size_t{32} << 20;
constexpr size_t kValueWeight = 128;

bool skip_digits(std::string_view& text) {
  const size_t count = std::min(text.size(), text.find_first_not_of("0123456789"));
  text.remove_prefix(count);
  return count > 0;
}

bool skip_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

bool is_json_number(std::string_view text) {
  skip_one_of(text, "-");
  if (!skip_one_of(text, "0") && !skip_digits(text)) return false;
  if (skip_one_of(text, ".") && !skip_digits(text)) return false;
  if (skip_one_of(text, "eE")) {
    skip_one_of(text, "+-");
    if (!skip_digits(text)) return false;
  }
  return text.empty();
}

std::string_view yaml_text(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

struct YamlNode {
  Json value;
  size_t weight = kValueWeight;
  size_t height = 0;
};

class YamlBuilder {
 public:
  explicit YamlBuilder(std::string_view text) : text_(text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(
        &parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
        text.size());
  }
  YamlBuilder(const YamlBuilder&) = delete;
  YamlBuilder& operator=(const YamlBuilder&) = delete;
  ~YamlBuilder() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<Json> build() {
    Json root;
    for (;;) {
      RETAKE_TRY(advance());
      if (event_.type == YAML_STREAM_END_EVENT) return root;
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      RETAKE_TRY(advance());
      const yaml_mark_t start = event_.start_mark;
      RETAKE_ASSIGN(YamlNode node, read_node(0));
      if (node.value.is_null()) continue;
      if (!root.is_null()) return refuse(start, "a second YAML document; keep one to a file");
      root = std::move(node.value);
    }
  }

 private:
  static Failure refuse(const yaml_mark_t& mark, std::string_view cause) {
    return fail(Status::kBadInput, "{}:{}: {}", mark.line + 1, mark.column + 1, cause);
  }

  Result<> advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return {};
    const std::string_view problem = parser_.problem != nullptr ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      return refuse(mark_at(parser_.problem_offset),
                    format("not text that YAML can hold: {}; save the file as UTF-8, and write a "
                           "control character as an escape in double quotes",
                           problem));
    }
    const std::string_view context = parser_.context != nullptr ? parser_.context : "";
    if (contains(context, "quoted scalar") && !contains(problem, "escape")) {
      return refuse(parser_.context_mark, format("not valid YAML: in these quotes, {}", problem));
    }
    return refuse(parser_.problem_mark,
                  format("not valid YAML: {}{}", problem, hint_for(problem, context)));
  }

  std::string hint_for(std::string_view problem, std::string_view context) const {
    const std::vector<std::string_view> lines = split(text_, '\n');
    const size_t number = parser_.problem_mark.line;
    const std::string_view line = number < lines.size() ? lines[number] : "";
    if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
      return "; indent with spaces, not tabs";
    }
    if (contains(problem, "escape")) return "; in single quotes a backslash is plain text";
    if (contains(problem, "mapping values")) return "; check the indent, or quote text with \": \"";
    if (contains(line, "{{")) return "; quote text that holds {{";
    if (contains(context, "alias")) return "; quote text that starts with *";
    if (contains(problem, "cannot start any token")) return "; quote text that starts with it";
    if (context.empty()) return "";
    return format(" {} that starts on line {}", context, parser_.context_mark.line + 1);
  }

  yaml_mark_t mark_at(size_t offset) const {
    const std::string_view before = text_.substr(0, offset);
    const auto line = static_cast<size_t>(std::count(before.begin(), before.end(), '\n'));
    return {offset, line, before.size() - (before.rfind('\n') + 1)};
  }

  Result<YamlNode> read_node(size_t depth) {
    const yaml_mark_t start = event_.start_mark;
    if (++values_ > kMaxDocumentValues) {
      return refuse(start, format("more values than the limit of {}", kMaxDocumentValues));
    }
    if (event_.type == YAML_ALIAS_EVENT) return read_alias(depth);
    const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
    if (!is_scalar && depth >= kMaxYamlDepth) return too_deep(start);
    // The three kinds of event that start a node all begin with an anchor and a tag.
    const std::string anchor(yaml_text(event_.data.scalar.anchor));
    const std::string_view tag = yaml_text(event_.data.scalar.tag);
    if (!tag.empty() && (!tag.starts_with("tag:yaml.org,2002:") || tag.ends_with(":binary"))) {
      return refuse(start, "YAML tags are not supported; quote text that starts with !");
    }
    RETAKE_ASSIGN(YamlNode node, is_scalar                                  ? read_scalar(tag)
                                 : event_.type == YAML_SEQUENCE_START_EVENT ? read_list(depth)
                                                                            : read_map(depth));
    node.value.line = static_cast<int>(start.line + 1);
    node.value.column = static_cast<int>(start.column + 1);
    if (!anchor.empty()) {
      RETAKE_TRY(charge_copy(node, start));
      anchors_[anchor] = node;
    }
    return node;
  }

  static Failure too_deep(const yaml_mark_t& mark) {
    return refuse(mark, format("nesting is deeper than the limit of {}", kMaxYamlDepth));
  }

  Result<> charge_copy(const YamlNode& node, const yaml_mark_t& mark) {
    copied_weight_ += node.weight;
    if (copied_weight_ <= kMaxCopiedWeight) return {};
    return refuse(mark,
                  format("aliases expand to more than the limit of {} MB", kMaxCopiedWeight >> 20));
  }

  Result<YamlNode> read_alias(size_t depth) {
    const auto found = anchors_.find(std::string(yaml_text(event_.data.alias.anchor)));
    if (found == anchors_.end()) {
      return refuse(event_.start_mark,
                    "this alias names no finished anchor; quote text that starts with *");
    }
    if (depth + found->second.height > kMaxYamlDepth) return too_deep(event_.start_mark);
    RETAKE_TRY(charge_copy(found->second, event_.start_mark));
    return found->second;
  }

  Result<YamlNode> read_scalar(std::string_view tag) const {
    std::string text(reinterpret_cast<const char*>(event_.data.scalar.value),
                     event_.data.scalar.length);
    const bool typed =
        event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !tag.ends_with(":str");
    const Json::Kind kind = typed ? kind_of_plain_scalar(text) : Json::Kind::kString;
    const size_t weight = kValueWeight + text.size();
    return YamlNode{Json(kind, std::move(text)), weight};
  }

  static void add_child(YamlNode& parent, const YamlNode& child) {
    parent.weight += child.weight;
    parent.height = std::max(parent.height, child.height + 1);
  }

  Result<YamlNode> read_list(size_t depth) {
    YamlNode list{Json::array(), kValueWeight, 1};
    for (;;) {
      RETAKE_TRY(advance());
      if (event_.type == YAML_SEQUENCE_END_EVENT) return list;
      RETAKE_ASSIGN(YamlNode item, read_node(depth + 1));
      add_child(list, item);
      list.value.push(std::move(item.value));
    }
  }

  Result<YamlNode> read_map(size_t depth) {
    YamlNode map{Json::object(), kValueWeight, 1};
    std::vector<Json> merged;
    for (;;) {
      RETAKE_TRY(advance());
      if (event_.type == YAML_MAPPING_END_EVENT) break;
      const yaml_mark_t start = event_.start_mark;
      const bool plain =
          event_.type == YAML_SCALAR_EVENT && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      RETAKE_ASSIGN(const YamlNode key, read_node(depth + 1));
      if (key.height > 0) return refuse(start, "a key must be text; quote text that holds {{");
      RETAKE_TRY(advance());
      RETAKE_ASSIGN(YamlNode child, read_node(depth + 1));
      add_child(map, key);
      add_child(map, child);
      if (plain && key.value.text() == "<<") {
        RETAKE_TRY(collect_merged(std::move(child.value), start, merged));
      } else {
        map.value.members().push_back(
            {key.value.text(), std::move(child.value), key.value.line, key.value.column});
      }
    }
    if (!merged.empty()) add_missing_members(map.value, merged);
    return map;
  }

  static Result<> collect_merged(Json value, const yaml_mark_t& mark, std::vector<Json>& merged) {
    if (!value.is_array()) value = Json::array({value});
    for (Json& item : value.items()) {
      if (!item.is_object()) return refuse(mark, "<< takes a map, or a list of maps");
      merged.push_back(std::move(item));
    }
    return {};
  }

  static void add_missing_members(Json& map, std::vector<Json>& sources) {
    std::set<std::string> keys;
    for (const JsonMember& member : map.members()) keys.insert(member.key);
    for (Json& source : sources) {
      for (JsonMember& member : source.members()) {
        if (keys.insert(member.key).second) map.members().push_back(std::move(member));
      }
    }
  }

  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, YamlNode> anchors_;
  size_t values_ = 0;
  size_t copied_weight_ = 0;
};

}  // namespace

Json::Kind kind_of_plain_scalar(std::string_view text) {
  if (text.empty() || text == "~" || equals_ignoring_case(text, "null")) return Json::Kind::kNull;
  if (equals_ignoring_case(text, "true") || equals_ignoring_case(text, "false")) {
    return Json::Kind::kBool;
  }
  return is_json_number(text) ? Json::Kind::kNumber : Json::Kind::kString;
}

Result<Json> parse_yaml(std::string_view text) { return YamlBuilder(text).build(); }

}  // namespace retake
