#include "audit/git_command.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "audit/plain_file.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::audit {
namespace {

/// Git would wait for ever on a FIFO that stands where a ref or the index should.
constexpr int kGitSilenceMs = 120'000;

/// Never one that the audited folder supplies.
Result<std::string> find_git(const std::string& work_tree) {
  const char* own_path = std::getenv("PATH");
  const std::string folders = format("/usr/bin:/usr/local/bin:/bin:{}", own_path ? own_path : "");
  for (const std::string_view folder : split(folders, ':')) {
    if (!folder.starts_with('/') || is_within(clean_path(folder), work_tree)) continue;
    const auto git = real_path(find_executable("git", folder));
    if (git && !is_within(*git, work_tree)) return *git;
  }
  return fail(Status::kInconclusive, "git is not installed");
}

Result<> furnish_git_folder(const std::string& made, const GitFolders& folders) {
  const auto link = [&](const std::string& from, const std::string& name) {
    const std::string target = join_path(from, name);
    return !path_exists(target) || ::symlink(target.c_str(), join_path(made, name).c_str()) == 0;
  };
  bool linked = link(folders.own, "index");
  for (const char* name : {"ORIG_HEAD", "FETCH_HEAD"}) linked = linked && link(folders.own, name);
  for (const char* name : {"objects", "refs", "logs", "packed-refs", "reftable", "shallow"}) {
    linked = linked && link(folders.common, name);
  }
  for (const std::string& name : list_folder(folders.own).value_or(std::vector<std::string>())) {
    if (name.starts_with("sharedindex.")) linked = linked && link(folders.own, name);
  }
  if (!linked) return fail_errno("link to", folders.common);
  RETAKE_TRY(write_file(made + "/HEAD", read_if_plain(folders.own + "/HEAD", 4096)));

  // The two settings without which the files cannot be read at all.
  const std::string theirs =
      replace_all(to_lower(read_if_plain(folders.common + "/config", 1 << 20)), " ", "");
  return write_file(
      made + "/config",
      format("[core]\nrepositoryformatversion = 1\n[extensions]\n{}{}",
             contains(theirs, "objectformat=sha256") ? "objectformat = sha256\n" : "",
             contains(theirs, "refstorage=reftable") ? "refstorage = reftable\n" : ""));
}

std::vector<char*> c_strings_of(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> spawn_git(std::vector<std::string> words, std::vector<std::string> environment,
                        const std::string& folder, const std::string& input, int output) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, words[0].c_str(), &actions, nullptr,
                                  c_strings_of(words).data(), c_strings_of(environment).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_errno("start", words[0], error);
  return pid;
}

/// False where the writer falls silent without ending.
bool read_until_end(int fd, std::string& output) {
  char buffer[65536];
  for (pollfd waited{fd, POLLIN, 0};;) {
    const int ready = ::poll(&waited, 1, kGitSilenceMs);
    if (ready < 0 && errno == EINTR) continue;
    const ssize_t got = ready > 0 ? ::read(fd, buffer, sizeof buffer) : -1;
    if (got <= 0) return got == 0;
    output.append(buffer, got);
  }
}

/// They say how files are checked out and which branch follows which. None can start a program.
bool is_harmless_setting(const std::string& key) {
  constexpr const char* kKeys[] = {"core.filemode",  "core.autocrlf",  "core.eol",
                                   "core.symlinks",  "push.default",   "branch.*.remote",
                                   "branch.*.merge", "remote.*.fetch", "branch.*.pushremote"};
  return std::any_of(std::begin(kKeys), std::end(kKeys),
                     [&](const char* glob) { return ::fnmatch(glob, key.c_str(), 0) == 0; });
}

}  // namespace

Result<BareGit> BareGit::create(const GitFolders& folders) {
  BareGit git;
  git.work_tree_ = folders.work_tree;
  RETAKE_ASSIGN(git.program_, find_git(folders.work_tree));
  RETAKE_ASSIGN(git.scratch_, fsdiff::RunRoot::create());
  if (folders.own.empty()) return git;
  RETAKE_TRY(furnish_git_folder(git.scratch_->paths().tmp(), folders));
  const char* home = std::getenv("HOME");
  const std::string settings =
      format("{}\n{}",
             home != nullptr ? read_file(join_path(home, ".gitconfig"), 1 << 20).value_or("") : "",
             read_if_plain(folders.common + "/config", 1 << 20));
  const std::string listing =
      git.run({.arguments = {"config", "--file", "-", "--no-includes", "-z", "--list"},
               .input = settings})
          .value_or("");
  for (const std::string_view entry : split(listing, '\0')) {
    const size_t end = entry.find('\n');
    const std::string key(entry.substr(0, end));
    if (end == std::string_view::npos || !is_harmless_setting(key)) continue;
    git.settings_.insert(git.settings_.end(), {"-c", format("{}={}", key, entry.substr(end + 1))});
  }
  return git;
}

std::string BareGit::own_index() const { return scratch_->paths().work() + "/index"; }

Result<std::string> BareGit::run(const GitCall& call) const {
  const fsdiff::RunPaths& paths = scratch_->paths();
  std::vector<std::string> words = {program_, "--no-pager", "--no-replace-objects",
                                    "--no-optional-locks"};
  words.insert(words.end(), settings_.begin(), settings_.end());
  words.insert(words.end(), call.arguments.begin(), call.arguments.end());
  std::vector<std::string> environment = {"GIT_DIR=" + paths.tmp(), "GIT_WORK_TREE=" + work_tree_,
                                          "HOME=" + paths.home(), "GIT_CONFIG_NOSYSTEM=1"};
  if (!call.reads_real_index) environment.push_back("GIT_INDEX_FILE=" + own_index());
  const std::string input = paths.work() + "/input";
  RETAKE_TRY(write_file(input, call.input));
  RETAKE_ASSIGN(Pipe pipe, make_pipe());
  RETAKE_ASSIGN(const pid_t pid,
                spawn_git(words, environment, work_tree_, input, pipe.write.get()));
  pipe.write.reset();
  std::string output;
  if (!read_until_end(pipe.read.get(), output)) ::kill(pid, SIGKILL);
  int status = -1;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  if (!WIFEXITED(status) || WEXITSTATUS(status) > call.highest_status) {
    return fail(Status::kInconclusive, "git {} gave no answer", call.arguments[0]);
  }
  return output;
}

}  // namespace retake::audit
