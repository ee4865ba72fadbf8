#include "pty/history/requests.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"
#include "base/sha256.h"
#include "base/text.h"

namespace retake::pty {
namespace {

/// A picture, most likely. It is not cut short, since that could cut a secret in two.
std::string whole_or_digest(std::string_view body) {
  constexpr size_t kLongestKept = 1000;
  if (body.size() <= kLongestKept) return std::string(body);
  return format("{} bytes, sha256 {}", body.size(), sha256_hex(body));
}

std::string bytes_of_command(std::uint32_t command) {
  std::string bytes;
  for (; command != 0; command >>= 8) bytes.insert(bytes.begin(), static_cast<char>(command));
  return bytes;
}

std::string clipboard_request(std::string_view arguments) {
  const std::string_view places = arguments.substr(0, arguments.find(';'));
  const std::string_view data = arguments.substr(std::min(places.size() + 1, arguments.size()));
  const std::string name =
      places.empty() || places == "c" ? "clipboard" : format("selection {}", places);
  if (data == "?") return "read " + name;
  const std::string text = from_base64(data).value_or("");
  return text.empty() ? "clear " + name : format("{}: {}", name, text);
}

}  // namespace

void Requests::add(std::string request) {
  if (!in_order_.empty() && in_order_.back().text == request) {
    ++in_order_.back().times;
  } else {
    in_order_.push_back({std::move(request)});
  }
}

void Requests::add_once(std::string request) {
  if (made_once_.insert(request).second) in_order_.push_back({std::move(request)});
}

void Requests::add_mode(std::string_view name) {
  if (!modes_.contains(name)) modes_.emplace(name);
}

void Requests::add_osc(std::string_view body) {
  const std::string_view code = body.substr(0, body.find(';'));
  const std::string_view rest = body.substr(std::min(code.size() + 1, body.size()));
  if (code == "52") return add(clipboard_request(rest));
  if (code == "8" || rest == "?" || rest.ends_with(";?")) return;  // A link is a style.
  if (code == "0" || code == "2") {
    if (!rest.empty()) add_once(format("title: {}", rest));
  } else if (code == "7") {
    add_once(format("working directory: {}", rest));
  } else if (code == "9" && rest.starts_with("4;")) {
    add_mode("progress bar");
  } else if (code == "9" || (code == "777" && rest.starts_with("notify;"))) {
    add(format("notification: {}", code == "9" ? rest : rest.substr(rest.find(';') + 1)));
  } else {
    add_once("sequence: OSC " + whole_or_digest(body));
  }
}

void Requests::add_unknown(const Csi& csi) {
  const std::string command = bytes_of_command(csi.command);
  const size_t marker = command.find_first_of("<=>?") == 0 ? 1 : 0;
  std::string text = "sequence: CSI " + command.substr(0, marker);
  for (int index = 0; index < csi.size; ++index) {
    if (index > 0) text += csi.parameters[index].after_colon ? ':' : ';';
    text += std::to_string(csi[index]);
  }
  add_once(text + command.substr(marker));
}

void Requests::add_unknown_escape(std::uint32_t command) {
  add_once("sequence: ESC " + bytes_of_command(command));
}

void Requests::add_unknown_string(char kind, std::string_view body) {
  const char* const name = kind == 'P' ? "DCS" : kind == '_' ? "APC" : kind == '^' ? "PM" : "SOS";
  add_once(format("sequence: {} {}", name, whole_or_digest(body)));
}

std::vector<std::string> Requests::list() const {
  std::vector<std::string> all(modes_.begin(), modes_.end());
  for (const auto& [text, times] : in_order_) {
    all.push_back(times == 1 ? text : format("{} ({} times)", text, times));
  }
  return all;
}

}  // namespace retake::pty
