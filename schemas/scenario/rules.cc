#include "schemas/scenario/rules.h"

#include <algorithm>
#include <cctype>

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "schemas/document/shape.h"
#include "schemas/scenario/scalars.h"
#include "schemas/scenario/step_text.h"

namespace retake::shape {
namespace {

bool has_control_character(std::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](unsigned char c) { return c < ' ' || c == 0x7F; });
}

bool has_only(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           punctuation.find(c) != std::string_view::npos;
  });
}

bool is_file_name(std::string_view text) {
  constexpr size_t kLongestName = 100;
  return !text.empty() && text.size() <= kLongestName && text != "." && text != ".." &&
         !contains(text, "/") && !has_control_character(text);
}

}  // namespace

std::string base64_rule(std::string_view text) { return from_base64(text) ? "" : "not base64"; }

std::string case_name_rule(std::string_view text) {
  if (is_file_name(text) && !contains(text, "\\")) return "";
  return "a case's name is part of its baseline's file name: use 1 to 100 bytes, without slashes "
         "or control characters";
}

std::string clock_rule(std::string_view text) {
  return parse_clock(text) ? "" : "expected a time from 1970 to 2199, such as 2020-01-01T00:00:00Z";
}

std::string color_rule(std::string_view text) {
  return parse_color(text) ? "" : "expected a colour such as \"#1e1e2e\", black or white";
}

std::string command_rule(std::string_view text) {
  const auto words = split_command(text);
  return words ? word_rule(text) : words.error().message;
}

std::string command_name_rule(std::string_view text) {
  return is_file_name(text) ? "" : "expected a bare name of 1 to 100 bytes, without a slash";
}

std::string file_path_rule(std::string_view text) {
  if (text.empty()) return "the path must not be empty";
  const std::string inside = clean_path(text.starts_with("~/") ? text.substr(2) : text);
  if (inside.starts_with('/') || inside == ".." || inside.starts_with("../")) {
    return "the path leads outside; it must stay in the workspace, or in HOME after \"~/\"";
  }
  return word_rule(text);
}

std::string header_value_rule(std::string_view text) {
  return has_control_character(replace_all(text, "\t", " "))
             ? "must be one line, without control characters"
             : "";
}

std::string host_rule(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    const std::int64_t port = parse_integer(text.substr(colon + 1)).value_or(0);
    text = port >= 1 && port <= 65535 ? text.substr(0, colon) : "";
  }
  if (has_only(text, text.starts_with('[') ? "[]:." : ".-_")) return "";
  return "expected a name such as api.example.test or api.example.test:8443, with no scheme or "
         "path";
}

std::string host_name_rule(std::string_view text) {
  constexpr size_t kLongestHostName = 64;
  if (has_only(text, ".-_") && text.size() <= kLongestHostName) return "";
  return "expected a name of up to 64 letters, digits, dots and dashes, or host";
}

std::string http_token_rule(std::string_view text) {
  return has_only(text, "!#$%&'*+-.^_`|~") ? "" : "expected one word of letters, digits and dashes";
}

std::string key_rule(std::string_view text) {
  const Result<Key> key = parse_key(text);
  return key ? "" : key.error().message;
}

std::string label_rule(std::string_view text) {
  constexpr size_t kLongestLabel = 60;
  if (has_only(text, "_-") && text.size() <= kLongestLabel) return "";
  return "expected a name of up to 60 letters, digits, dashes and underscores";
}

std::string mode_rule(std::string_view text) {
  return parse_mode(text) ? "" : "expected permission bits in octal, such as 755 or \"0644\"";
}

std::string own_variable_rule(std::string_view text) {
  if (text == "TERM") return "TERM is reserved; choose it with \"terminal.term\"";
  if (text == "HOME") return "HOME is reserved; put files there with \"~/NAME\" under \"files\"";
  if (text == "REA_PROCESS_RUN_ID" || text == "REA_REPLAY_HTTP_URL" ||
      text == "REA_REPLAY_WEBSOCKET_URL") {
    return format("{} is reserved, because each run sets it", text);
  }
  return variable_name_rule(text);
}

std::string pattern_rule(std::string_view text) {
  const std::string broken = regex_rule(text);
  return broken.empty() ? "" : broken + "; \"literal\" takes plain text";
}

std::string url_path_rule(std::string_view text) {
  if (text.starts_with('/') || text.starts_with("{{") || text == "*")
    return header_value_rule(text);
  return contains(text, "://") ? "expected a path that starts with \"/\"; the name goes in \"host\""
                               : "expected a path that starts with \"/\"";
}

std::string user_name_rule(std::string_view text) {
  constexpr size_t kLongestUserName = 32;
  if (parse_integer(text)) return "expected a name: root has the number 0, and any other 1000";
  if (has_only(text, "._-") && text.size() <= kLongestUserName && text[0] != '-') return "";
  return "expected a name of up to 32 letters, digits, dots, dashes and underscores, or host";
}

}  // namespace retake::shape
