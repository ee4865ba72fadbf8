#pragma once

#include <functional>
#include <string>
#include <vector>

#include "process/trace/file_view.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Any of the many calls that open or change a file, in one form.
struct FileCall {
  enum class Action {
    kOpen,
    kMakeFolder,
    kMakeNode,  ///< A symbolic link, a FIFO or a device.
    kLink,      ///< `path` is the old name.
    kRename,
    kDelete,
    kTruncate,
    kSetTimes,
    kSetAttribute,
    kChmod,
    kChown,
  };
  Action action = Action::kOpen;
  std::string path;     ///< Resolved.
  std::string written;  ///< As the thread gave it; empty for a call on a descriptor.
  std::string to;       ///< For kLink and kRename.
  int flags = 0;        ///< Of an open or a rename.
  /// Which argument holds the flags of an open, where one does.
  std::optional<size_t> flags_argument;
  unsigned mode = 0;  ///< Of an open or a new folder.

  /// For kSetTimes.
  enum class Time { kNow, kGiven, kKept };
  Time access_time = Time::kNow;
  Time modification_time = Time::kNow;

  bool opens_for_reading() const;
  bool opens_for_writing() const;
};

/// Traps and decodes those calls once for all who listen.
class FileCalls {
 public:
  using Listener = std::function<void(Call&, const FileCall&)>;
  enum Interest : unsigned { kChanges = 1, kReads = 2 };

  explicit FileCalls(FileView& view) : view_(view) {}
  /// A listener also gets the calls that others have an interest in.
  void listen(unsigned interests, Listener listener);
  /// Comes after every `listen`.
  void trap_in(Tracer& tracer);

 private:
  struct Shape;
  void decode(Call& call, const Shape& shape);
  std::string resolve(const Call& call, int folder_index, int path_index, bool follow,
                      std::string& written);

  FileView& view_;
  unsigned interests_ = 0;
  std::vector<Listener> listeners_;
};

}  // namespace retake::process::trace
