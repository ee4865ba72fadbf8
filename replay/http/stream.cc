#include "replay/http/stream.h"

#include "base/text.h"
#include "replay/http/message.h"

namespace retake::replay {

std::string encode_event(std::string_view name, std::string_view id, std::string_view data) {
  std::string out;
  if (!name.empty()) out += format("event: {}\n", name);
  if (!id.empty()) out += format("id: {}\n", id);
  const std::string lines = replace_all(replace_all(data, "\r\n", "\n"), "\r", "\n");
  for (const std::string_view line : split(lines, '\n')) out += format("data: {}\n", line);
  return out + "\n";
}

std::vector<Reply::Part> split_stream(const NameValues& headers, std::string_view body) {
  const std::string type = media_type(headers);
  const bool by_events = type == "text/event-stream";
  const bool by_lines = contains(type, "json") || type == "text/plain";
  std::vector<Reply::Part> parts;
  size_t start = 0;
  for (size_t line = 0, end = 0; (end = body.find('\n', line)) != std::string_view::npos;
       line = end + 1) {
    const bool is_blank = end == line || body.substr(line, end - line) == "\r";
    if (!by_lines && !(by_events && is_blank)) continue;
    parts.push_back({std::string(body.substr(start, end + 1 - start))});
    start = end + 1;
  }
  if (start < body.size()) parts.push_back({std::string(body.substr(start))});
  return parts;
}

}  // namespace retake::replay
