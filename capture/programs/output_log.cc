#include "capture/programs/output_log.h"

#include <algorithm>

namespace retake::capture {

OutputLog::OutputLog(const Limits& limits, const Clock& clock, bool keep_frames, bool hash)
    : byte_limit_(limits.output_bytes),
      frame_limit_(static_cast<size_t>(limits.frames)),
      clock_(clock),
      keep_frames_(keep_frames),
      hashing_(hash) {}

std::string_view OutputLog::admit(const std::string& program, Frame::Stream stream,
                                  std::string_view bytes) {
  if (on_output) on_output(program, stream, bytes);
  const auto room = static_cast<size_t>(std::max<std::int64_t>(0, byte_limit_ - total_bytes_));
  total_bytes_ += static_cast<std::int64_t>(bytes.size());
  bytes = bytes.substr(0, room);
  if (hashing_) hash_.update(bytes);
  if (keep_frames_ && !bytes.empty()) add_frame(program, stream, bytes);
  return bytes;
}

void OutputLog::add_frame(const std::string& program, Frame::Stream stream,
                          std::string_view bytes) {
  if (frames_.size() >= frame_limit_) {
    frames_joined_ = true;
    for (auto frame = frames_.rbegin();
         frame != frames_.rend() && frame->stream != Frame::Stream::kResize; ++frame) {
      if (frame->stream != stream || frame->program != program) continue;
      frame->data += bytes;
      return;
    }
  }
  frames_.push_back({elapsed_ms(), stream, std::string(bytes), program});
}

void OutputLog::note_resize(const std::string& program, TerminalSize size) {
  if (!keep_frames_) return;
  frames_.push_back(
      {elapsed_ms(), Frame::Stream::kResize, format("{}x{}", size.columns, size.rows), program});
}

}  // namespace retake::capture
