#include "schemas/line_order.h"

#include <algorithm>

#include "schemas/capture/output_lists.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake {
namespace {

struct OutputLineOrder {
  bool operator()(const std::string& a, const std::string& b) const { return a < b; }
  bool operator()(const Line& a, const Line& b) const {
    return a.text != b.text ? a.text < b.text : styles_text(a) < styles_text(b);
  }
};

}  // namespace

std::string_view unordered_name_of(Dimension dimension) {
  return dimension == Dimension::kTerminal ? "lines" : name_of(dimension);
}

bool has_unordered_lines(const Normalization& settings) {
  return std::count(settings.unordered.begin(), settings.unordered.end(), Dimension::kTerminal) > 0;
}

void sort_output_lines(Capture& capture) {
  for_each_output_list(capture, []<typename Text>(std::vector<Text>& lines) {
    // An empty last line stands for the final newline.
    const bool has_newline = !lines.empty() && lines.back() == Text();
    std::sort(lines.begin(), lines.end() - (has_newline ? 1 : 0), OutputLineOrder());
  });
}

void drop_output_lines(Capture& capture) {
  for_each_output_list(capture, [](auto& lines) { lines.clear(); });
}

}  // namespace retake
