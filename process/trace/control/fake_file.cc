#include "process/trace/control/fake_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/os/files.h"
#include "process/trace/call_stack.h"

namespace retake::process::trace {

void open_stand_in(Call& call, const FileCall& file, std::string content) {
  if (!file.opens_for_reading() || file.opens_for_writing()) return;
  const Address empty_name = CallStack(call).push(std::string(1, '\0'));
  call.new_number = SYS_memfd_create;
  call.new_arguments = {empty_name, (file.flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0U};
  call.then([text = std::move(content)](CallReturn& outcome) {
    if (outcome.result < 0) return;
    const std::string path = outcome.thread.descriptor_path(static_cast<int>(outcome.result));
    if (!write_file(path, text)) outcome.result = -EIO;
  });
}

}  // namespace retake::process::trace
