#include "base/json_layout.h"

#include <utility>

#include "base/json.h"
#include "base/os/memory.h"
#include "base/utf8.h"

namespace retake {
namespace {

bool stands_as_it_is(std::string_view bytes) {
  for (const char c : bytes) {
    if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<') return false;
  }
  return true;
}

}  // namespace

void JsonLayout::reserve(size_t bytes) { reserve_for_filling(out_, bytes); }

void JsonLayout::begin_value() {
  if (std::exchange(after_key_, false) || levels_.empty()) return;
  Level& level = levels_.back();
  const bool first = std::exchange(level.empty, false);
  if (!first) out_ += ',';
  if (level.spread == kLineEach) {
    (out_ += '\n').append(indent_, ' ');
  } else if (!first && level.spread == kOneLine) {
    out_ += ' ';
  }
}

JsonLayout& JsonLayout::open(char opener, char closer, Spread spread) {
  begin_value();
  out_ += opener;
  levels_.push_back({closer, spread});
  if (spread == kLineEach) indent_ += 2;
  return *this;
}

JsonLayout& JsonLayout::close() {
  const Level level = levels_.back();
  levels_.pop_back();
  if (level.spread == kLineEach) {
    indent_ -= 2;
    if (!level.empty) (out_ += '\n').append(indent_, ' ');
  }
  out_ += level.closer;
  return *this;
}

JsonLayout& JsonLayout::key(std::string_view name) { return text(name).end_key(); }

JsonLayout& JsonLayout::end_key() {
  out_ += levels_.back().spread == kNoBlanks ? ":" : ": ";
  after_key_ = true;
  return *this;
}

JsonLayout& JsonLayout::literal(std::string_view token) {
  begin_value();
  out_ += token;
  return *this;
}

JsonLayout& JsonLayout::text(std::string_view bytes) {
  begin_value();
  if (stands_as_it_is(bytes)) {
    ((out_ += '"') += bytes) += '"';
  } else {
    append_json_string(out_, to_lossless(bytes));
  }
  return *this;
}

JsonLayout& JsonLayout::number(std::optional<std::int64_t> value) {
  return value ? literal(std::to_string(*value)) : null();
}

JsonLayout& JsonLayout::texts(const std::vector<std::string>& all, Spread spread) {
  open_list(spread);
  for (const std::string& one : all) text(one);
  return close();
}

JsonLayout& JsonLayout::value(const Json& tree, Spread spread) {
  switch (tree.kind()) {
    case Json::Kind::kNull: return null();
    case Json::Kind::kBool: return flag(tree.is_true());
    case Json::Kind::kNumber: return literal(tree.text());
    case Json::Kind::kString:
      begin_value();
      append_json_string(out_, tree.text());
      return *this;
    case Json::Kind::kArray:
      open_list(spread);
      for (const Json& item : tree.items()) value(item, spread);
      return close();
    case Json::Kind::kObject: break;
  }
  open_object(spread);
  for (const JsonMember& member : tree.members()) {
    begin_value();
    append_json_string(out_, member.key);
    end_key().value(member.value, spread);
  }
  return close();
}

JsonLayout& JsonLayout::text_if_any(std::string_view name, std::string_view bytes) {
  return bytes.empty() ? *this : key(name).text(bytes);
}

}  // namespace retake
