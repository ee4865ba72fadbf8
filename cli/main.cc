#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <exception>

#include "base/text.h"
#include "base/version.h"
#include "capture/isolation/container.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/parser.h"
#include "cli/stored_files.h"
#include "cli/worker.h"
#include "replay/shims/client.h"

namespace retake::cli {
namespace {

/// Undoes what retake may inherit and cannot work with.
void settle_inherited_state() {
  // A file opened later must not become a standard stream. Each stand-in is opened the wrong way
  // round for output, so that data written to a closed stream is still an error.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) (void)open("/dev/null", O_RDONLY);
  }
  // While SIGCHLD is ignored, the kernel throws exit statuses away.
  (void)signal(SIGCHLD, SIG_DFL);
  // A closed pipe and a file size limit are errors to report, after cleaning up.
  (void)signal(SIGPIPE, SIG_IGN);
  (void)signal(SIGXFSZ, SIG_IGN);
}

Result<const CommandEntry*> find_command(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto* entry : all_commands()) {
    if (entry->name == name) return entry;
    names.push_back(entry->name);
  }
  if (const auto meant = closest_word(name, names); !meant.empty()) {
    return fail(Status::kBadInput, "unknown command '{}'; did you mean '{}'?", name, meant);
  }
  return fail(Status::kBadInput, "unknown command '{}'; 'retake --help' lists them", name);
}

Result<Status> print_and_pass(std::string_view text) {
  RETAKE_TRY(print(text));
  return Status::kPassed;
}

/// "--color never test" reads as "test --color never".
void move_color_flag_behind_command(std::vector<std::string>& words) {
  const size_t size = words[0] == "--color" ? 2 : words[0].starts_with("--color=") ? 1 : 0;
  if (size < words.size()) std::rotate(&words[0], &words[size], &words[size] + 1);
}

Status exit_status_of(const Result<Status>& result) {
  if (!result) say(result.error().message);
  return result ? *result : result.error().status;
}

Result<Status> dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    print_to_stderr(general_help());
    return Status::kBadInput;
  }
  if (words.size() == 1 && words[0] == capture::kContainerWorkerArgument) {
    RETAKE_TRY(capture::serve_in_container());
    return Status::kPassed;
  }
  move_color_flag_behind_command(words);
  if (words[0] == "--version" || words[0] == "-V") {
    return print_and_pass(format("retake {}\n", kVersion));
  }
  if (words[0] == "help" || words[0] == "--help" || words[0] == "-h") {
    if (words.size() == 1) return print_and_pass(general_help());
    words = {words[1], "--help"};
  }
  RETAKE_ASSIGN(const CommandEntry* entry, find_command(words[0]));
  const Command command = describe_fully(*entry);
  const auto arguments = parse_arguments(command, {words.begin() + 1, words.end()});
  if (!arguments) {
    return fail(Status::kBadInput, "{}\nUsage: {}\n'retake {} --help' says more.",
                arguments.error().message, usage_line(*entry, command), entry->name);
  }
  if (arguments->has("--help")) return print_and_pass(command_help(*entry, command));
  choose_color(arguments->value("--color"));
  protect_inputs(*arguments);
  if (!command.runs_in_worker) return command.run(*arguments);
  return hand_over_to_worker([&] { return exit_status_of(command.run(*arguments)); });
}

}  // namespace
}  // namespace retake::cli

int main(int argc, char** argv) {
  using namespace retake;
  if (const auto code = replay::run_if_called_as_shim(argc, argv)) return *code;
  cli::settle_inherited_state();
  try {
    return static_cast<int>(
        cli::exit_status_of(cli::dispatch({argv + std::min(argc, 1), argv + argc})));
  } catch (const std::exception& error) {
    cli::say(format("internal fault: {}", error.what()));
    return static_cast<int>(Status::kInconclusive);
  }
}
