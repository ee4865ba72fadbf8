#include "cli/reporting/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/utf8.h"
#include "cli/output.h"
#include "report/escaping.h"

namespace retake::cli {
namespace {

/// A line that wrapped could not be erased, so any character beyond ASCII counts as wide.
std::string_view cut_to_terminal(std::string_view text) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  int room = (size.ws_col > 0 ? size.ws_col : 80) - 1;
  size_t end = 0;
  while (end < text.size()) {
    const size_t bytes = decode_utf8(text.substr(end)).size;
    room -= bytes == 1 ? 1 : 2;
    if (room < 0) break;
    end += bytes;
  }
  return text.substr(0, end);
}

}  // namespace

ProgressLine::ProgressLine() : enabled_(is_capable_terminal(STDERR_FILENO)) {}

void ProgressLine::show(std::string_view text) {
  if (!enabled_) return;
  print_to_stderr(format("\r{}\x1b[K", cut_to_terminal(report::safe_line(text))));
  shown_ = true;
}

void ProgressLine::clear() {
  if (std::exchange(shown_, false)) print_to_stderr("\r\x1b[K");
}

}  // namespace retake::cli
