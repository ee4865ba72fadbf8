#pragma once

#include <optional>
#include <string>

#include "process/trace/call_stack.h"
#include "process/trace/machine/stand_ins.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Does a mount namespace's work where there is none: each call that names a path with a stand-in
/// gets the stand-in's path. The kernel and the sandbox then judge that path as any other.
class PathRedirects {
 public:
  PathRedirects(Tracer& tracer, StandIns& stand_ins);

  /// The errno with which the sandbox fails a call to this `sockaddr`, or 0.
  using Judge = std::function<int(pid_t thread, std::string_view address)>;
  /// It replaces any verdict on an address that is changed here. Where no earlier handler gives
  /// one, it `judges_all`: the sandbox leaves that to a tracer that stops these calls.
  void set_judge(Judge judge, bool judges_all);

 private:
  struct Shape;
  void on_path_call(Call& call, const Shape& shape);
  std::string find(pid_t thread, int folder, const std::string& path, bool to_change);
  std::string real_address(const Call& call, std::string_view address);
  void on_address(Call& call, size_t index);
  void judge(Call& call, std::string_view address, bool is_changed) const;
  void on_message(Call& call);
  void on_getcwd(Call& call);
  void on_socket_name(Call& call);

  StandIns& stand_ins_;
  Judge judge_;
  bool judges_all_ = false;
  bool has_run_sockets_ = false;
};

}  // namespace retake::process::trace
