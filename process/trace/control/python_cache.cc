#include "process/trace/control/python_cache.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <cstring>

#include "base/os/files.h"
#include "base/path.h"
#include "process/trace/control/fake_file.h"

namespace retake::process::trace {
namespace {

struct CompiledHeader {
  std::uint32_t version = 0;
  std::uint32_t flags = 0;  ///< 0 where it goes by the source's time, and not by a hash.
  std::uint32_t source_time = 0;
};

bool runs_python(const TracedThread& thread) {
  const SharedCommand& command = thread.process->command;
  return command && !command->empty() && base_name(command->front()).starts_with("python");
}

/// FOLDER/NAME.py for FOLDER/__pycache__/NAME.TAG.pyc, and else "".
std::string source_of_compiled(const std::string& path) {
  if (!path.ends_with(".pyc") || base_name(parent_path(path)) != "__pycache__") return "";
  const std::string_view name = base_name(path);
  return format("{}/{}.py", parent_path(parent_path(path)), name.substr(0, name.find('.')));
}

}  // namespace

PythonCache::PythonCache(FileCalls& calls, FileView& view, ShownTime shown_time)
    : view_(view), shown_time_(std::move(shown_time)) {
  calls.listen(FileCalls::kReads,
               [this](Call& call, const FileCall& file) { on_open(call, file); });
}

void PythonCache::on_open(Call& call, const FileCall& file) {
  const std::string source_path = source_of_compiled(file.path);
  if (source_path.empty() || !file.opens_for_reading() || file.opens_for_writing() ||
      !runs_python(call.thread)) {
    return;
  }
  const auto swap = swaps_.find(call.thread.id);
  if (swap == swaps_.end() || swap->second.path != file.path) {
    const auto source = view_.status(view_.resolve(call.thread, AT_FDCWD, source_path, true));
    if (!source) return;
    call.then([this, path = file.path, real = source->st_mtim.tv_sec,
               shown = shown_time_(*source)](CallReturn& outcome) {
      if (outcome.result >= 0 && shown != real) start_swap(outcome, path, real, shown);
    });
  } else if (swap->second.real_fd >= 0) {
    call.new_number = SYS_close;
    call.new_arguments[0] = std::exchange(swap->second.real_fd, -1);
    call.then([](CallReturn& outcome) { outcome.repeat = true; });
  } else {
    open_stand_in(call, file, std::move(swaps_.extract(swap).mapped().content));
  }
}

void PythonCache::start_swap(CallReturn& outcome, const std::string& path, time_t real,
                             time_t shown) {
  constexpr size_t kLargestCompiled = 64 << 20;
  const auto fd = static_cast<int>(outcome.result);
  const std::string opened = outcome.thread.descriptor_path(fd);
  struct stat status {};
  if (::stat(opened.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  std::string content = read_file(opened, kLargestCompiled).value_or("");
  CompiledHeader header;
  if (content.size() < sizeof header) return;
  std::memcpy(&header, content.data(), sizeof header);
  if (header.flags != 0 || header.source_time != static_cast<std::uint32_t>(real)) return;
  header.source_time = static_cast<std::uint32_t>(shown);
  std::memcpy(content.data(), &header, sizeof header);
  swaps_[outcome.thread.id] = {path, std::move(content), fd};
  outcome.repeat = true;
}

}  // namespace retake::process::trace
