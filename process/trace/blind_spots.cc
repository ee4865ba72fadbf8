#include "process/trace/blind_spots.h"

#include <linux/io_uring.h>
#include <linux/seccomp.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"

namespace retake::process::trace {
namespace {

/// `entry` is a line of a ring's fdinfo: "0: opcode:NOP, fd:-1, flags:0, ...".
bool could_be_an_access(std::string_view entry) {
  static constexpr std::string_view kWrites[] = {"WRITE", "WRITEV", "WRITE_FIXED"};
  static constexpr std::string_view kHarmless[] = {
      "NOP",         "READ",    "READV",          "READ_FIXED", "FSYNC",        "POLL_ADD",
      "POLL_REMOVE", "TIMEOUT", "TIMEOUT_REMOVE", "EPOLL",      "LINK_TIMEOUT", "ASYNC_CANCEL",
      "STATX",       "CLOSE",   "ACCEPT",         "RECV",       "SEND",         "RECVMSG"};
  const auto is_one_of = [&](const auto& names) {
    return std::any_of(std::begin(names), std::end(names), [&](std::string_view name) {
      return contains(entry, format("opcode:{},", name));
    });
  };
  return is_one_of(kWrites) ? contains(entry, " fd:2,") : !is_one_of(kHarmless);
}

/// node hands its epoll changes to a ring, which is no reason to doubt a run.
bool submits_only_harmless_work(const Call& call) {
  const std::string state =
      read_file(call.thread.proc_path(format("fdinfo/{}", call.integer(0)))).value_or("");
  const auto lines = split(state, '\n');
  return contains(state, "\nSQEs:") && std::none_of(lines.begin(), lines.end(), [](auto line) {
           return contains(line, "opcode:") && could_be_an_access(line);
         });
}

}  // namespace

void notice_blind_spots(Tracer& tracer) {
  const auto note_ring = [&tracer](const TracedThread& thread) {
    tracer.give_up({thread.process->command, "it works through io_uring"});
  };
  tracer.trap("io_uring_setup", [note_ring](Call& call) {
    const auto parameters = call.thread.read<io_uring_params>(call[1]);
    if (parameters && (parameters->flags & IORING_SETUP_SQPOLL) != 0) note_ring(call.thread);
  });
  tracer.trap("io_uring_enter",
              [note_ring](Call& call) {
                if (!submits_only_harmless_work(call)) note_ring(call.thread);
              },
              {argument_is_set(1)});
  // A notification outranks a stop.
  const auto on_listener = [&tracer](Call& call) {
    call.then([&tracer](CallReturn& outcome) {
      if (outcome.result < 0 || outcome.unseen) return;
      tracer.give_up({outcome.thread.process->command, "it supervises calls through seccomp"});
    });
  };
  tracer.trap(
      "seccomp", on_listener,
      {argument_is(0, SECCOMP_SET_MODE_FILTER), argument_has(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
  // Only a 32-bit program has this call, so the stop alone makes the Gap.
  tracer.stop_at({"socketcall"});
}

}  // namespace retake::process::trace
