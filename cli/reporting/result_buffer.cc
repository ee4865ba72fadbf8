#include "cli/reporting/result_buffer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

namespace retake::cli {

void ResultBuffer::put(size_t index, std::string_view text) {
  constexpr size_t kMostInMemory = 256 << 10;
  slots_[index] = {spilled_ + tail_.size(), text.size()};
  tail_ += text;
  if (can_spill_ && tail_.size() > kMostInMemory) spill();
}

void ResultBuffer::spill() {
  for (const char* folder : {static_cast<const char*>(getenv("TMPDIR")), "/tmp", "/var/tmp"}) {
    if (!file_ && folder != nullptr) {
      file_.reset(open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
    }
  }
  can_spill_ = file_ && write_all(file_.get(), tail_, "the results");
  if (can_spill_) spilled_ += std::exchange(tail_, {}).size();
}

Result<std::string> ResultBuffer::get(size_t index) const {
  const auto [offset, size] = slots_[index];
  if (offset >= spilled_) return tail_.substr(offset - spilled_, size);
  std::string text(size, '\0');
  if (pread(file_.get(), text.data(), size, static_cast<off_t>(offset)) != ssize_t(size)) {
    return fail_errno("read back", "a result");
  }
  return text;
}

}  // namespace retake::cli
