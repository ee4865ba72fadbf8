#include "schemas/capture/list_reader.h"

#include <algorithm>

#include "base/utf8.h"
#include "schemas/capture/internal.h"

namespace retake {
namespace {

template <typename T, typename Read>
std::vector<T> with_runs(const LineRuns& runs, const Json& list, Read read_item) {
  size_t count = list.items().size();
  for (const Json& item : list.items()) {
    const std::string_view run = runs.after_line(item.line);
    count += static_cast<size_t>(std::count(run.begin(), run.end(), '\n'));
  }
  std::vector<T> values;
  values.reserve(count);
  for (const Json& item : list.items()) {
    values.push_back(read_item(item));
    for (std::string_view run = runs.after_line(item.line); !run.empty();) {
      values.push_back(T{from_lossless(LineRuns::take_string(run))});
    }
  }
  return values;
}

}  // namespace

std::vector<std::string> ListReader::strings(const Json& list) const {
  return with_runs<std::string>(
      runs_, list, [](const Json& item) { return item.is_string() ? item.text() : ""; });
}

std::vector<Line> ListReader::lines(const Json& list) const {
  return with_runs<Line>(runs_, list, [&](const Json& item) { return line(item); });
}

Line ListReader::line(const Json& item) const {
  Line read{item.is_string() ? item.text() : item["text"].text()};
  if (!parse_styles(item["styles"].text(), read)) {
    checker_.report(item["styles"], "styles",
                    "expected spans of the text in order, such as \"0-5 bold red; 7-9 faint\"");
  }
  return read;
}

}  // namespace retake
