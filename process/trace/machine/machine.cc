#include "process/trace/machine/machine.h"

#include "process/trace/machine/kernel_answers.h"

namespace retake::process::trace {

Machine::Machine(Tracer& tracer, FileView& view, const MachineSettings& settings, uid_t user_id)
    : tracer_(tracer), view_(view), listings_(tracer) {
  answer_uname(tracer, settings.hostname);
  answer_disk_size(tracer);
  if (settings.user) identity_.emplace(tracer, view, user_id);
  if (settings.cpus) affinity_.emplace(tracer, *settings.cpus);
  if (settings.memory_mb) answer_memory_size(tracer, *settings.memory_mb);
}

void Machine::do_without_namespaces(StandIns::Plan plan) {
  if (identity_) identity_->do_without_namespace();
  view_.set_stand_ins(stand_ins_.emplace(std::move(plan)));
  redirects_.emplace(tracer_, *stand_ins_);
}

void Machine::set_own_places(std::vector<std::string> folders) {
  if (identity_) identity_->set_own_places(std::move(folders));
}

void Machine::set_judge(PathRedirects::Judge judge, bool judges_all) {
  if (redirects_) redirects_->set_judge(std::move(judge), judges_all);
}

}  // namespace retake::process::trace
