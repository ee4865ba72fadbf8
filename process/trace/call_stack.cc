#include "process/trace/call_stack.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/os/fd.h"

namespace retake::process::trace {
namespace {

constexpr Address kRedZone = 128;
/// A goroutine's stack, the smallest in use, has more than this left at a system call.
constexpr Address kSureStackRoom = 560;

}  // namespace

CallStack::CallStack(const Call& call)
    : thread_(call.thread),
      top_(call.stack_pointer - kRedZone),
      bottom_(call.stack_pointer - kSureStackRoom) {}

Address CallStack::push(std::string_view bytes) {
  const Address place = (top_ - bytes.size()) & ~Address{7};
  if (place < bottom_) return 0;
  if (!thread_.write_bytes(place, bytes.data(), bytes.size())) {
    // Only this way of writing makes a stack grow.
    const Fd memory(::open(thread_.proc_path("mem").c_str(), O_WRONLY | O_CLOEXEC));
    if (::pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(place)) !=
        std::ssize(bytes)) {
      return 0;
    }
  }
  return top_ = place;
}

}  // namespace retake::process::trace
