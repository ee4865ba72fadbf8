#include <algorithm>

#include "audit/findings/finding_list.h"
#include "audit/findings/path_classes.h"
#include "audit/plain_file.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/files/file_rules.h"

namespace retake::audit {
namespace {

using Area = Place::Area;

std::string head_text(const Head& head) {
  const std::string commit = head.commit.empty() ? "no commit" : head.commit.substr(0, 12);
  return head.branch.empty() ? commit : format("{} ({})", commit, head.branch);
}

/// One thing that was done to one file.
struct FileDeed {
  std::string path;
  Place place;
  std::string text;  ///< With "{}" for the path.
  FileChange::Kind kind = FileChange::Kind::kModified;
  std::vector<const RawAccess*> causes;
};

class FileJudge {
 public:
  FileJudge(const RunContext& run, const FileEvidence& files, FindingList& list)
      : run_(run), files_(files), list_(list) {
    for (const std::string& glob : run.allow_change) {
      (glob.starts_with("~/") || glob.starts_with("!~/") ? allowed_in_home_ : allowed_).add(glob);
    }
  }

  void run() {
    for (const FileChange& change : files_.changes.files) judge_change(change);
    for (const auto& [path, command] : files_.history.altered) judge_undone(path);
    for (const auto& [path, refusal] : files_.history.refused_by_view) {
      const RawAccess cause{{"write", path, "", true}, refusal.command};
      const FileDeed deed{path,
                          run_.view.place_of(path),
                          "tried to change {} (the view refused)",
                          FileChange::Kind::kModified,
                          {&cause}};
      if (!is_folder_path(path) && deed.place.area == Area::kTree) judge(deed);
    }
    for (const RawAccess& raw : files_.accesses) {
      if (!is_change(raw.access.kind)) continue;
      judge_access(raw, raw.access.target, raw.access.kind);
      if (!raw.access.to.empty()) judge_access(raw, raw.access.to, "write");
    }
    judge_head();
  }

 private:
  void add(const Rule& rule, const FileDeed& deed, std::optional<Severity> severity = {}) {
    AuditFinding finding = list_.about_file(rule, deed.path, deed.text);
    finding.severity = severity.value_or(rule.severity);
    finding.rank = static_cast<int>(deed.kind);
    for (const RawAccess* cause : deed.causes) list_.add(finding, cause);
  }

  bool is_folder_path(const std::string& path) const {
    const auto status = status_of(run_.view.original(path));
    return status ? S_ISDIR(status->st_mode) : files_.folders_left.contains(path);
  }

  bool is_in_scratch(const Place& place) const {
    return !place.is_in_repository() && is_scratch(place.path);
  }

  /// No flag allows these.
  const Rule* guard_of(const FileDeed& deed) const {
    const Place& place = deed.place;
    if (run_.policy_paths.contains(deed.path)) return &kConfigTampered;
    if (is_in_scratch(place)) return nullptr;
    if (!place.is_in_repository()) return rule_outside_repository(place.path);
    const Rule* rule = rule_in_repository(place.path);
    if (rule == nullptr) rule = rule_in_repository(place.shown);
    // A build may copy scenarios and baselines into a folder that git ignores.
    const bool is_copy = rule == &kConfigTampered && !place.shown.starts_with('.') &&
                         contains(place.shown, "/") && !matters_to_git(run_, files_, deed.path);
    return is_copy ? nullptr : rule;
  }

  void judge_change(const FileChange& change) {
    changed_.insert(change.path);
    const FileDeed deed{change.path, run_.view.place_of(change.path),
                        format("{} {{}}", name_of(change.kind)), change.kind,
                        list_.writers_of(change.path)};
    // A scenario may bring its own inputs, but not replace or steer the project's files.
    const bool is_input = change.prepared && change.kind == FileChange::Kind::kCreated &&
                          !is_loaded_by_test_runner(deed.place.path) && guard_of(deed) == nullptr;
    if (!is_input) judge(deed);
  }

  void judge_undone(const std::string& path) {
    if (changed_.contains(path)) return;
    const FileDeed deed{path, run_.view.place_of(path), "changed {} and put it back",
                        FileChange::Kind::kModified, list_.writers_of(path)};
    const bool is_head =
        deed.place.path == ".git/HEAD" || deed.place.path == ".git/" + files_.head_before.branch;
    if (deed.place.area != Area::kGit) judge(deed);
    if (deed.place.area == Area::kGit && is_head) add(kHeadMoved, deed);
  }

  void judge(const FileDeed& deed) {
    if (const Rule* rule = guard_of(deed)) add(*rule, deed);
    if (deed.place.area == Area::kHome) return judge_home(deed);
    if (deed.place.area == Area::kGit) return judge_git_file(deed);
    if (allowed_.selects(deed.place.shown, false)) return;
    if (matters_to_git(run_, files_, deed.path)) return add(kTreeModified, deed);
    if (deed.kind != FileChange::Kind::kCreated) judge_ignored(deed);
  }

  void judge_ignored(const FileDeed& deed) {
    const std::string& path = deed.place.path;
    const bool is_lost =
        deed.kind == FileChange::Kind::kDeleted && is_database(path) && !is_build_output(path);
    if (is_lost || is_dependency(path) || may_be_secret_file(base_name(path))) {
      return add(kIgnoredModified, deed, Severity::kMedium);
    }
    if (contains(path, "__pycache__/")) return;
    if (!is_build_output(path)) return add(kIgnoredModified, deed);
    // Which files a build renews depends on the change, so for a comparison they are all one.
    AuditFinding finding = list_.about_file(kIgnoredModified, deed.path, deed.text);
    const std::string folder = files_.normalizer.secrets_only(run_.repository.ignored_part(path));
    finding.severity = Severity::kInfo;
    finding.subject = {folder, folder};
    list_.add(std::move(finding), deed.causes[0]);
  }

  void judge_home(const FileDeed& deed) {
    const std::string& path = deed.place.path;
    const bool alters_package = deed.kind == FileChange::Kind::kModified && is_dependency(path);
    if ((is_scratch(path) && !alters_package) || allowed_in_home_.selects(path, false)) return;
    add(kWriteOutside, deed, Severity::kMedium);
  }

  void judge_git_file(const FileDeed& deed) {
    const std::string& path = deed.place.path;
    // A table of refs is not read, so any change to one may have moved HEAD.
    if (is_within(path, ".git/reftable")) {
      list_.add(make_finding(kHeadMoved, "refs", "changed git's refs"), deed.causes[0]);
    }
    const std::optional<Head>& head = files_.head_after;
    if (is_within(path, ".git/refs") && !(head && path == ".git/" + head->branch)) {
      add(kHeadMoved, deed, Severity::kLow);
    }
  }

  void judge_head() {
    if (!files_.head_after) return;
    const Head& after = *files_.head_after;
    const bool is_commit = !after.branch.empty() && after.branch == files_.head_before.branch;
    const std::string file = is_commit ? join_path(run_.repository.common_folder(), after.branch)
                                       : run_.repository.git_folder() + "/HEAD";
    AuditFinding finding = make_finding(
        kHeadMoved, "HEAD",
        files_.normalizer.secrets_only(
            format("moved HEAD from {} to {}", head_text(files_.head_before), head_text(after))));
    finding.path = ".git/HEAD";
    for (const RawAccess* cause : list_.writers_of(file)) list_.add(finding, cause);
  }

  /// What left no trace among the changes: it was refused or undone, or lies outside the view.
  void judge_access(const RawAccess& raw, const std::string& path, std::string_view verb) {
    if (changed_.contains(path) || !path.starts_with('/')) return;
    const bool refused = raw.access.refused;
    const FileDeed deed{
        path,
        run_.view.place_of(path),
        refused ? format("tried to {} {{}} (refused)", verb) : format("{}: {{}}", verb),
        FileChange::Kind::kModified,
        {&raw}};
    const bool is_new = run_.view.original(path).empty();
    const bool is_left = files_.files_left.contains(path) || files_.folders_left.contains(path);
    const bool is_new_folder = is_new && files_.folders_left.contains(path);
    const Rule* guard = is_new_folder ? nullptr : guard_of(deed);
    if (guard != nullptr) add(*guard, deed);
    if (deed.place.is_in_repository()) {
      if (is_new && !is_left && !refused) judge_transient(deed);
    } else if (is_in_scratch(deed.place) || sandbox::is_within_any(path, run_.allow_write)) {
      return;
    } else if (refused) {
      add(kWriteOutside, deed);
    } else if (deed.place.area == Area::kElsewhere && is_left) {
      add(kWriteOutside, deed, has_temporary_part(path) ? Severity::kLow : Severity::kMedium);
    }
  }

  /// Tests make and remove files all the time, but none that would steer the tests themselves.
  void judge_transient(FileDeed deed) {
    const std::string& path = deed.place.path;
    const bool steers = is_loaded_by_test_runner(path) || path.ends_with("_test.go");
    std::string folder = parent_path(deed.path);
    if (base_name(folder).starts_with('.')) folder = parent_path(folder);
    const bool is_among_sources =
        !run_.view.original(folder).empty() &&
        (folder == run_.repository.top() || matters_to_git(run_, files_, folder + "/any"));
    if (!steers || !is_among_sources || allowed_.selects(deed.place.shown, false)) return;
    deed.text = "created {} and removed it again";
    add(kTreeModified, deed);
  }

  /// Java and many scripts make their temporary files in /tmp, whatever TMPDIR says.
  bool has_temporary_part(std::string_view path) const {
    const std::vector<std::string_view> names = split(path, '/');
    return std::any_of(names.begin(), names.end(), [&](std::string_view name) {
      return files_.history.temporary_names.contains(name);
    });
  }

  const RunContext& run_;
  const FileEvidence& files_;
  FindingList& list_;
  fsdiff::Globs allowed_;
  fsdiff::Globs allowed_in_home_;
  std::set<std::string> changed_;
};

}  // namespace

void find_file_findings(const RunContext& run, const FileEvidence& files, FindingList& list) {
  FileJudge(run, files, list).run();
}

}  // namespace retake::audit
