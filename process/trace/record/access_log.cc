#include "process/trace/record/access_log.h"

#include <tuple>

namespace retake::process::trace {

bool AccessLog::Order::operator()(const Access& a, const Access& b) const {
  return std::tie(a.kind, a.target, a.to, a.refused) < std::tie(b.kind, b.target, b.to, b.refused);
}

AccessLog::AccessLog(Tracer& tracer, bool keeps_evidence) : keeps_evidence_(keeps_evidence) {
  tracer.observe(*this);
}

void AccessLog::list(Access access) {
  if (listed_.size() < kCeiling) {
    listed_.insert(std::move(access));
  } else if (!listed_.contains(access)) {
    listed_overflowed_ = true;
  }
}

void AccessLog::witness(const TracedThread& thread, const Access& access) {
  if (!keeps_evidence_) return;
  // The record keeps the command alive, so no other command can get its address.
  const SharedCommand& command = thread.process->command;
  std::string key = format("{} {} {} {} {}{}", reinterpret_cast<std::uintptr_t>(command.get()),
                           access.kind, access.refused, access.to.size(), access.to, access.target);
  if (witnessed_keys_.contains(key)) return;
  if (witnessed_.size() == kCeiling) {
    witnessed_overflowed_ = true;
    return;
  }
  witnessed_keys_.insert(std::move(key));
  witnessed_.push_back({access, command});
}

void AccessLog::on_refusal(const Call& call) {
  if (!records(call.thread)) return;
  if (call.number >= 0) return witness(call.thread, {"call", call_name(call.number), "", true});
  const Access access{"call", "32-bit system call", "", true};
  witness(call.thread, access);
  list(access);
}

bool is_refusal(std::int64_t result) {
  return result == -EACCES || result == -EPERM || result == -EROFS;
}

}  // namespace retake::process::trace
