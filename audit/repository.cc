#include "audit/repository.h"

#include "audit/plain_file.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::audit {
namespace {

bool is_object_name(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string first_line_of(const std::string& path) {
  const std::string text = read_if_plain(path, 4096);
  return std::string(trim(split(text, '\n')[0]));
}

std::string packed_ref(const std::string& common, const std::string& name) {
  const std::string table = read_if_plain(common + "/packed-refs");
  const size_t end = table.find(" " + name + "\n");
  const size_t begin = end == std::string::npos ? 0 : table.rfind('\n', end) + 1;
  return end == std::string::npos ? "" : table.substr(begin, end - begin);
}

std::vector<std::string> names_in_listing(std::string_view listing) {
  std::vector<std::string> names;
  for (const std::string_view name : split(listing, '\0')) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

}  // namespace

bool is_git_object(std::string_view path) {
  return contains(path, ".git/") && contains(path, "/objects/");
}

Head read_head(const std::string& git_folder, const std::string& common) {
  Head head{"", first_line_of(git_folder + "/HEAD")};
  for (int depth = 0; depth < 5 && head.commit.starts_with("ref:"); ++depth) {
    head.branch = trim(head.commit.substr(4));
    if (!head.branch.starts_with("refs/") || contains(head.branch, "..")) break;
    head.commit = first_line_of(common + "/" + head.branch);
    if (head.commit.empty()) head.commit = packed_ref(common, head.branch);
  }
  if (!is_object_name(head.commit)) head.commit.clear();
  return head;
}

Repository::Repository(std::string folder) : folder_(std::move(folder)), top_(folder_) {
  std::string top = folder_;
  while (!path_exists(join_path(top, ".git"))) {
    if (top == "/") return;
    top = parent_path(top);
  }
  std::string git_folder = join_path(top, ".git");
  if (const std::string pointer = first_line_of(git_folder); pointer.starts_with("gitdir: ")) {
    git_folder = join_path(top, pointer.substr(8));
  }
  if (!path_exists(git_folder + "/HEAD")) return;
  const std::string common = first_line_of(git_folder + "/commondir");
  git_folder_ = real_path(git_folder).value_or(git_folder);
  common_folder_ =
      real_path(join_path(git_folder_, common.empty() ? "." : common)).value_or(git_folder_);
  top_ = std::move(top);
  if (top_ != folder_) prefix_ = relative_path(folder_, top_) + "/";
}

Result<std::string> Repository::ask_git(const GitCall& call) {
  if (!exists()) return fail(Status::kBadInput, "{} is in no git repository", printable(folder_));
  if (!git_) {
    RETAKE_ASSIGN(git_, BareGit::create({git_folder_, common_folder_, top_}));
  }
  return git_->run(call);
}

std::string Repository::head_commit() {
  if (!exists()) return "";
  if (is_folder(common_folder_ + "/reftable")) return resolve_commit("HEAD").value_or("");
  return read_head(git_folder_, common_folder_).commit;
}

const fsdiff::Globs& Repository::ignore_file_in(const std::string& folder) {
  const auto [globs, is_new] = ignore_files_.try_emplace(folder);
  if (!is_new) return globs->second;
  const std::string text = read_if_plain(format("{}/{}.gitignore", top_, folder));
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (line.ends_with('\r')) line.remove_suffix(1);
    globs->second.add(line);
  }
  return globs->second;
}

std::string Repository::ignored_part(const std::string& path) {
  std::vector<size_t> folders = {0};
  for (size_t end = 0; end != std::string::npos; folders.push_back(end + 1)) {
    end = path.find('/', folders.back());
    // The nearest .gitignore that speaks of a name decides, and an ignored folder is final.
    std::optional<bool> ignored;
    for (auto start = folders.rbegin(); start != folders.rend() && !ignored; ++start) {
      ignored = ignore_file_in(path.substr(0, *start))
                    .decide(std::string_view(path).substr(0, end).substr(*start),
                            end != std::string::npos);
    }
    if (ignored.value_or(false)) return path.substr(0, end);
  }
  return "";
}

const Result<std::set<std::string>>& Repository::tracked() {
  if (!tracked_ && !exists()) tracked_ = std::set<std::string>();
  if (!tracked_) {
    tracked_ = ask_git({.arguments = {"ls-files", "-z", "--cached"}, .reads_real_index = true})
                   .map([](const std::string& listing) {
                     const std::vector<std::string> names = names_in_listing(listing);
                     return std::set<std::string>(names.begin(), names.end());
                   });
  }
  return *tracked_;
}

bool Repository::cares_about(const std::string& path) {
  if (ignored_part(path).empty()) return true;
  return tracked() ? tracked()->contains(path) : path_exists(join_path(top_, path));
}

Result<std::string> Repository::resolve_commit(const std::string& revision) {
  const auto answer =
      ask_git({{"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}"}});
  if (answer && is_object_name(trim(*answer))) return std::string(trim(*answer));
  return fail(Status::kBadInput, "cannot find the commit `{}`{}", printable(revision),
              answer || git_ ? "" : ": " + answer.error().message);
}

Result<std::map<std::string, std::string>> Repository::files_of(const std::string& commit) {
  RETAKE_ASSIGN(const std::string listing,
                ask_git({{"ls-tree", "-r", "-z", "--full-tree", commit}}));
  std::map<std::string, std::string> files;
  for (const std::string_view row : split(listing, '\0')) {
    const size_t tab = row.find('\t');
    const std::vector<std::string_view> fields = split(row.substr(0, tab), ' ');
    if (fields.size() == 3)
      files.emplace(row.substr(tab + 1), format("{} {}", fields[0], fields[2]));
  }
  return files;
}

/// One that was never checked out differs from nothing.
Result<bool> Repository::submodule_differs(const Difference& recorded) const {
  const std::string folder = join_path(top_, recorded.path);
  const auto status = status_of(folder);
  if (!status || !S_ISDIR(status->st_mode)) return true;
  Repository inner(folder);
  if (!inner.exists() || inner.top() != folder) {
    return !list_folder(folder).value_or(std::vector<std::string>()).empty();
  }
  const std::string commit = object_of(recorded.old);
  if (inner.head_commit() != commit) return true;
  RETAKE_ASSIGN(const std::vector<Difference> edits, inner.differences_from(commit));
  return !edits.empty();
}

Result<std::vector<Difference>> Repository::differences_from(const std::string& commit) {
  RETAKE_ASSIGN(const auto files, files_of(commit));
  // A new index has no times to trust, so git reads every file.
  RETAKE_TRY(ask_git({{"read-tree", commit}}));
  RETAKE_TRY(ask_git({{"update-index", "-q", "--ignore-submodules", "--refresh"}}));
  RETAKE_ASSIGN(const std::string changed,
                ask_git({{"diff-files", "--name-only", "-z", "--ignore-submodules=all"}}));
  RETAKE_ASSIGN(const std::string added,
                ask_git({{"ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"}}));
  std::set<std::string> paths;
  for (std::string& path : names_in_listing(changed + added)) {
    if (path.ends_with('/')) path.pop_back();  // A repository of its own.
    paths.insert(std::move(path));
  }
  RETAKE_TRY(tracked());
  for (const std::string& path : *tracked()) {
    if (!files.contains(path) && path_exists(join_path(top_, path))) paths.insert(path);
  }
  for (const auto& [path, old] : files) {
    const Difference recorded{path, old};
    if (!recorded.is_submodule()) continue;
    RETAKE_ASSIGN(const bool differs, submodule_differs(recorded));
    if (differs) paths.insert(path);
  }
  std::vector<Difference> differences;
  for (const std::string& path : paths) {
    const auto old = files.find(path);
    differences.push_back({path, old == files.end() ? "" : old->second});
  }
  return differences;
}

Result<std::string> Repository::check_out(const std::string& commit,
                                          const std::vector<std::string>& paths,
                                          const std::string& into) {
  RETAKE_TRY(ask_git({{"read-tree", commit}}));
  RETAKE_TRY(ask_git({{"checkout-index", "--prefix=" + into + "/", "-f", "-z", "--stdin"},
                      join(paths, std::string(1, '\0'))}));
  return git_->own_index();
}

Result<std::string> Repository::content_of(const std::string& file) {
  return ask_git({{"cat-file", "blob", object_of(file)}});
}

}  // namespace retake::audit
