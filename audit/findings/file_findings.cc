#include <algorithm>

#include "audit/findings/finding_list.h"
#include "audit/findings/path_classes.h"
#include "base/path.h"
#include "base/text.h"
#include "schemas/enum_names.h"

namespace retake::audit {
namespace {

std::string head_text(const Head& head) {
  const std::string commit = head.commit.empty() ? "no commit" : head.commit.substr(0, 12);
  return head.branch.empty() ? commit : format("{} ({})", commit, head.branch);
}

bool is_folder_effect(const FileEffect& effect) {
  const auto is_no_file = [](const std::optional<FileState>& side) {
    return !side || side->type == FileType::kDirectory;
  };
  return is_no_file(effect.before) && is_no_file(effect.after);
}

class FileJudge {
 public:
  FileJudge(const Capture& capture, const FindingContext& context, Repository& repository,
            FindingList& list)
      : capture_(capture), context_(context), repository_(repository), list_(list) {
    for (const std::string& glob : context.allow_change) {
      (glob.starts_with("~/") || glob.starts_with("!~/") ? allowed_in_home_ : allowed_).add(glob);
    }
    // Tools such as pytest and venv make a folder that ignores itself.
    for (const FileEffect& effect : capture.filesystem_effects) {
      if (effect.before || !effect.after) continue;
      if (effect.after->type == FileType::kDirectory) new_folders_.insert(effect.path);
      const std::vector<std::string> lines =
          effect.after->text.value_or(std::vector<std::string>());
      if (base_name(effect.path) == ".gitignore" &&
          new_folders_.contains(parent_path(effect.path)) &&
          std::count(lines.begin(), lines.end(), "*") > 0) {
        self_ignored_.add("/" + fsdiff::escape_glob(parent_path(effect.path)));
      }
    }
  }

  void run() {
    for (const FileEffect& effect : capture_.filesystem_effects) judge_effect(effect);
    for (const AccessRecord& access : capture_.evidence->accesses) {
      if (!is_change(access.kind)) continue;
      judge_access(access, access.target);
      if (!access.to.empty()) judge_access(access, access.to);
    }
    const FileEvidence& file_evidence = context_.file_evidence;
    if (file_evidence.head_before && file_evidence.head_after) {
      const bool same_branch =
          file_evidence.head_before->branch == file_evidence.head_after->branch;
      const AccessRecord* cause = list_.writer_of(".git/" + file_evidence.head_after->branch);
      list_.add(kHeadMoved, "HEAD",
                format("moved HEAD from {} to {}", head_text(*file_evidence.head_before),
                       head_text(*file_evidence.head_after)),
                same_branch && cause != nullptr ? cause : list_.writer_of(".git/HEAD"));
    }
  }

 private:
  bool matters_to_git(const std::string& path) {
    return !self_ignored_.selects(path, false) && repository_.cares_about(path);
  }

  /// No flag allows these.
  const Rule* guard_of(const std::string& path) {
    const std::vector<std::string>& policies = context_.policy_paths;
    if (std::count(policies.begin(), policies.end(), path) > 0) return &kConfigTampered;
    const Rule* rule = rule_guarding(path);
    // A build may copy scenarios and baselines into a folder that git ignores.
    const bool is_copy = rule == &kConfigTampered && is_in_audited_folder(path) &&
                         !path.starts_with('.') && contains(path, "/") && !matters_to_git(path);
    return is_copy ? nullptr : rule;
  }

  void judge_effect(const FileEffect& effect) {
    if (is_folder_effect(effect)) return;
    const std::string& path = effect.path;
    const std::string deed = format("{} {}", status_word(effect), path);
    const AccessRecord* cause = list_.writer_of(path);
    if (const Rule* rule = guard_of(path)) list_.add(*rule, path, deed, cause);
    if (path.starts_with("~/")) return judge_home(path, deed, cause);
    if (is_within(path, ".git")) return judge_git_file(path, deed, cause);
    const bool may_be_tracked = effect.before && is_masked(path);
    if (!allowed_.selects(path, false) && (may_be_tracked || matters_to_git(path))) {
      list_.add(kTreeModified, path, deed, cause);
    }
  }

  void judge_home(const std::string& path, const std::string& deed, const AccessRecord* cause) {
    if (is_scratch(path) || allowed_in_home_.selects(path, false)) return;
    list_.add(kWriteOutside, path, finding_from(Severity::kMedium, deed, cause));
  }

  void judge_git_file(const std::string& path, const std::string& deed, const AccessRecord* cause) {
    // A table of refs is not read, so any change to one may have moved HEAD.
    if (is_within(path, ".git/reftable"))
      list_.add(kHeadMoved, "refs", "changed git's refs", cause);
    const std::optional<Head>& head = context_.file_evidence.head_after;
    if (is_within(path, ".git/refs") && !(head && path == ".git/" + head->branch)) {
      list_.add(kHeadMoved, path, finding_from(Severity::kLow, deed, cause));
    }
  }

  void judge_access(const AccessRecord& access, const std::string& target) {
    const std::string path = short_path(target);
    const std::string verb =
        access.kind == "rename" && &target == &access.to ? "write" : access.kind;
    const std::string deed = access.refused ? format("tried to {} {} (refused)", verb, path)
                                            : format("{}: {}", verb, path);
    const bool is_new_folder = new_folders_.contains(path);
    const Rule* rule = is_scratch(path) || is_new_folder ? nullptr : guard_of(path);
    if (rule != nullptr) list_.add(*rule, path, deed, &access);
    if (is_in_audited_folder(path) || path == "<working-directory>" || is_scratch(path)) return;
    if (path.starts_with("~/")) {
      // What appeared or went in HOME is among the effects, but what was rewritten is not.
      if (!is_new_folder && !transient_.contains(target)) judge_home(path, deed, &access);
    } else if (access.refused) {
      list_.add(kWriteOutside, path, deed, &access);
    } else if (!transient_.contains(target) && !is_allowed_outside(path) && is_listed(target)) {
      list_.add(kWriteOutside, path, finding_from(Severity::kMedium, deed, &access));
    }
  }

  bool is_allowed_outside(const std::string& path) const {
    return std::any_of(context_.allow_write.begin(), context_.allow_write.end(),
                       [&](const std::string& folder) { return is_within(path, folder); });
  }

  /// A placeholder such as <executable> can stand for a file of the audited folder. The capture's
  /// own accesses are those that really lie outside it.
  bool is_listed(const std::string& target) const {
    if (target.starts_with('/')) return !is_within(target, repository_.folder());
    return std::any_of(capture_.accesses.begin(), capture_.accesses.end(),
                       [&](const Access& one) { return one.target == target || one.to == target; });
  }

  const Capture& capture_;
  const FindingContext& context_;
  Repository& repository_;
  FindingList& list_;
  fsdiff::Globs allowed_;
  fsdiff::Globs allowed_in_home_;
  fsdiff::Globs self_ignored_;
  std::set<std::string> new_folders_;
  const std::set<std::string> transient_{capture_.evidence->transient_files.begin(),
                                         capture_.evidence->transient_files.end()};
};

}  // namespace

void find_file_findings(const Capture& capture, const FindingContext& context,
                        Repository& repository, FindingList& list) {
  FileJudge(capture, context, repository, list).run();
}

}  // namespace retake::audit
