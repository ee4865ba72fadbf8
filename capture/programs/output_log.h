#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/os/clock.h"
#include "base/sha256.h"
#include "schemas/evidence.h"
#include "schemas/scenario.h"

namespace retake::capture {

/// Accounts for all the output of a run's programs: its budget, its frames and its hash.
class OutputLog {
 public:
  OutputLog(const Limits& limits, const Clock& clock, bool keep_frames, bool hash);

  /// Gives the part of `bytes` that is within the budget.
  std::string_view admit(const std::string& program, Frame::Stream stream, std::string_view bytes);
  void note_resize(const std::string& program, TerminalSize size);
  /// Times count from here.
  void start() { start_ = clock_.now(); }
  Nanos started_at() const { return start_; }
  std::int64_t elapsed_ms() const { return (clock_.now() - start_) / kMillisecond; }

  /// All that was read, kept or not.
  std::int64_t total_bytes() const { return total_bytes_; }
  bool truncated() const { return total_bytes_ > byte_limit_; }
  /// Past `limits.frames`, output joins the last frame of its stream.
  bool frames_joined() const { return frames_joined_; }
  std::int64_t frame_count() const { return static_cast<std::int64_t>(frames_.size()); }
  std::vector<Frame> take_frames() { return std::move(frames_); }
  std::string finish_hash() { return hash_.hex_digest(); }

  /// Gets every byte, within the budget or not.
  std::function<void(const std::string& program, Frame::Stream, std::string_view)> on_output;

 private:
  void add_frame(const std::string& program, Frame::Stream stream, std::string_view bytes);

  std::int64_t byte_limit_;
  size_t frame_limit_;
  const Clock& clock_;
  bool keep_frames_;
  bool hashing_;
  Nanos start_ = 0;
  std::int64_t total_bytes_ = 0;
  bool frames_joined_ = false;
  std::vector<Frame> frames_;
  Sha256 hash_;
};

}  // namespace retake::capture
