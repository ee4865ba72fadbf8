#include "audit/git_command.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "audit/plain_file.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "fsdiff/run_root.h"

namespace retake::audit {
namespace {

/// Git would wait for ever on a FIFO that stands where a ref or the index should.
constexpr int kGitSilenceMs = 30'000;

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
  for (const char* name : {"objects", "refs", "packed-refs", "reftable", "shallow"}) {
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
                        const std::string& folder, int output) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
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

}  // namespace

Result<std::string> run_bare_git(const GitFolders& folders,
                                 const std::vector<std::string>& arguments) {
  RETAKE_ASSIGN(const std::string git, find_git(folders.work_tree));
  RETAKE_ASSIGN(const auto scratch, fsdiff::RunRoot::create());
  const fsdiff::RunPaths& paths = scratch->paths();
  RETAKE_TRY(furnish_git_folder(paths.tmp(), folders));
  std::vector<std::string> words = {git, "--no-pager", "--no-replace-objects",
                                    "--no-optional-locks"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  RETAKE_ASSIGN(Pipe pipe, make_pipe());
  RETAKE_ASSIGN(const pid_t pid,
                spawn_git(words,
                          {"GIT_DIR=" + paths.tmp(), "GIT_WORK_TREE=" + paths.work(),
                           "HOME=" + paths.home(), "GIT_CONFIG_NOSYSTEM=1"},
                          paths.work(), pipe.write.get()));
  pipe.write.reset();
  std::string output;
  if (!read_until_end(pipe.read.get(), output)) ::kill(pid, SIGKILL);
  int status = -1;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) return fail(Status::kInconclusive, "git {} gave no answer", arguments[0]);
  return output;
}

}  // namespace retake::audit
