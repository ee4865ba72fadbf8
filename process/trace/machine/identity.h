#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "process/trace/file_view.h"
#include "process/trace/stat_calls.h"

namespace retake::process::trace {

/// Makes the run one user in one group, both with the number `id`, which stands for the real user.
/// A user namespace does most of that. This adds what it leaves, and can do the rest without one.
class Identity final : public Observer {
 public:
  Identity(Tracer& tracer, FileView& view, uid_t id);

  /// For a run without a user namespace. It adds traps.
  void do_without_namespace();
  /// `ls` and `stat` show the user as the owner only under these folders, and root elsewhere.
  void set_own_places(std::vector<std::string> folders) { own_places_ = std::move(folders); }

  void on_exec(TracedThread& thread, StartStack* stack) override;

 private:
  void trap(std::string_view name, const Tracer::Handler& handler,
            Tracer::Conditions conditions = {});
  void trap_changes_of_user();
  void on_chown(Call& call, size_t first_id);
  void show_in_listing(FileStatus& status);

  void trap_questions();
  void on_open(Call& call, size_t path_index);
  void translate(uid_t& user, gid_t& group) const;

  Tracer& tracer_;
  FileView& view_;
  uid_t id_;
  /// The numbers that the kernel uses for them, in the run's namespace.
  uid_t kernel_user_;
  gid_t kernel_group_;
  std::vector<std::string> own_places_;
};

}  // namespace retake::process::trace
