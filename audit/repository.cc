#include "audit/repository.h"

#include "audit/git_command.h"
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
  common_folder_ = common.empty() ? git_folder : join_path(git_folder, common);
  git_folder_ = std::move(git_folder);
  top_ = std::move(top);
  if (top_ != folder_) prefix_ = relative_path(folder_, top_) + "/";
}

Result<std::string> Repository::ask_git(const std::vector<std::string>& arguments) const {
  if (!exists()) return fail(Status::kBadInput, "{} is in no git repository", printable(folder_));
  return run_bare_git({git_folder_, common_folder_, top_}, arguments);
}

std::string Repository::head_commit() const {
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
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (!line.starts_with('#')) globs->second.add(line);
  }
  return globs->second;
}

bool Repository::is_ignored(const std::string& path) {
  const std::string whole = prefix_ + path;
  std::vector<size_t> folders = {0};
  for (size_t end = 0; end != std::string::npos; folders.push_back(end + 1)) {
    end = whole.find('/', folders.back());
    // The nearest .gitignore that speaks of a name decides, and an ignored folder is final.
    std::optional<bool> ignored;
    for (auto start = folders.rbegin(); start != folders.rend() && !ignored; ++start) {
      ignored = ignore_file_in(whole.substr(0, *start))
                    .decide(std::string_view(whole).substr(0, end).substr(*start),
                            end != std::string::npos);
    }
    if (ignored.value_or(false)) return true;
  }
  return false;
}

bool Repository::cares_about(const std::string& path) {
  if (!is_ignored(path)) return true;
  if (!exists()) return false;
  if (!tracked_) {
    tracked_ = ask_git({"ls-files", "-z", "--cached"}).map([](const std::string& listing) {
      const std::vector<std::string_view> names = split(listing, '\0');
      return std::set<std::string>(names.begin(), names.end());
    });
  }
  return *tracked_ ? (*tracked_)->contains(prefix_ + path) : path_exists(join_path(folder_, path));
}

Result<std::string> Repository::resolve_commit(const std::string& revision) const {
  const auto answer =
      ask_git({"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}"});
  if (answer && is_object_name(trim(*answer))) return std::string(trim(*answer));
  return fail(Status::kBadInput, "cannot find the commit `{}`{}", printable(revision),
              answer ? "" : ": " + answer.error().message);
}

Result<std::map<std::string, std::string>> Repository::files_of(const std::string& commit) const {
  RETAKE_ASSIGN(const std::string listing, ask_git({"ls-tree", "-r", "-z", "--full-tree", commit}));
  std::map<std::string, std::string> files;
  for (const std::string_view row : split(listing, '\0')) {
    const size_t tab = row.find('\t');
    const std::vector<std::string_view> fields = split(row.substr(0, tab), ' ');
    if (fields.size() != 3 || !row.substr(tab + 1).starts_with(prefix_)) continue;
    files.emplace(row.substr(tab + 1 + prefix_.size()), format("{} {}", fields[0], fields[2]));
  }
  return files;
}

}  // namespace retake::audit
