#include "pty/screen/scrollback.h"

#include <algorithm>

namespace retake::pty {
namespace {

constexpr size_t kFreeHistoryBytes = size_t{16} << 20;
constexpr size_t kMaxHistoryBytes = size_t{1280} << 20;  ///< Holds 256 MiB of short lines.
constexpr size_t kHistoryBytesPerToken = 40;
constexpr size_t kBytesPerRecord = 32;  ///< What a line or a span will take beside its text.

}  // namespace

void Scrollback::push(const Row& row, int columns, const CellTables& tables, size_t tokens) {
  if (truncated_) return;
  const size_t old_size = lines_.text.size();
  const size_t old_runs = lines_.runs.size();
  lines_.append(row, std::max(row.end(columns), row.wrap_at), tables);
  cost_ += lines_.text.size() - old_size + kBytesPerRecord;
  for (size_t run = old_runs; run < lines_.runs.size(); ++run) {
    cost_ += kBytesPerRecord + tables.styles[lines_.runs[run].style].words_size;
  }
  truncated_ =
      cost_ > std::min(kFreeHistoryBytes + tokens * kHistoryBytesPerToken, kMaxHistoryBytes);
  if (row.wrap_at == 0 || truncated_) {
    if (!row.written.empty()) written_.push_back({line_count_, row.written});
    lines_.text += '\n';
    open_line_ = lines_.text.size();
    ++line_count_;
  }
}

void Scrollback::end_line() {
  if (open_line_ == lines_.text.size()) return;
  lines_.text += '\n';
  open_line_ = lines_.text.size();
  ++line_count_;
}

void Scrollback::erase() {
  end_line();
  start_ = lines_.text.size();
  line_count_ = 0;
  written_.clear();
}

void Scrollback::advance_mark(size_t keep_bytes) {
  const size_t size = lines_.text.size();
  mark_ = std::max(mark_, size - std::min(size, keep_bytes));
}

}  // namespace retake::pty
