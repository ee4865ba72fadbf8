#include "cli/output.h"

#include <unistd.h>

#include <cstdlib>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "report/console.h"
#include "report/escaping.h"

namespace retake::cli {
namespace {

enum class ColorChoice { kAuto, kAlways, kNever };
ColorChoice color_choice = ColorChoice::kAuto;

}  // namespace

Result<> print(std::string_view data) { return write_all(STDOUT_FILENO, data, "standard output"); }

bool means_standard_output(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

Result<> write_output(const std::string& path, std::string_view data, Stored own) {
  if (means_standard_output(path)) return print(data);
  if (path == "/dev/stderr") return write_all(STDERR_FILENO, data, "standard error");
  RETAKE_TRY(check_replaceable(path, own));
  RETAKE_TRY(make_folders(parent_path(path)));
  return write_file_atomically(path, data);
}

Result<> check_output_path(const std::string& path, Stored own) {
  if (means_standard_output(path)) return {};
  const auto refuse = [&](int error_number) {
    return fail(Status::kBadInput, "{}", fail_errno("write", path, error_number).value().message);
  };
  if (is_folder(path) || path.ends_with('/')) return refuse(EISDIR);
  RETAKE_TRY(check_replaceable(path, own));
  if (access(path.c_str(), W_OK) == 0) return {};
  std::string folder = parent_path(absolute_path(path));
  while (!path_exists(folder) && folder != "/") folder = parent_path(folder);
  if (!is_folder(folder)) return refuse(ENOTDIR);
  if (access(folder.c_str(), W_OK) != 0) return refuse(errno);
  return {};
}

bool is_same_output(const std::string& a, const std::string& b) {
  const auto place = [](const std::string& path) -> std::string {
    if (means_standard_output(path)) return "-";
    return real_path(path).value_or(absolute_path(path));
  };
  return place(a) == place(b);
}

void print_to_stderr(std::string_view text) {
  (void)write_all(STDERR_FILENO, text, "standard error");
}

void say(std::string_view message) {
  print_to_stderr(report::safe_lines(format("retake: {}", message), ""));
}

Status say_problems(const std::vector<Problem>& problems) {
  Status status = Status::kPassed;
  for (const auto& problem : problems) {
    print_to_stderr(report::problem_text(problem, "", use_color(STDERR_FILENO)));
    status = combine(status, problem.status);
  }
  return status;
}

void choose_color(std::string_view when) {
  if (when == "always") color_choice = ColorChoice::kAlways;
  if (when == "never") color_choice = ColorChoice::kNever;
}

bool use_color(int fd) {
  if (color_choice != ColorChoice::kAuto) return color_choice == ColorChoice::kAlways;
  const char* no_color = getenv("NO_COLOR");
  return (no_color == nullptr || *no_color == '\0') && is_capable_terminal(fd);
}

bool is_capable_terminal(int fd) {
  const char* term = getenv("TERM");
  return isatty(fd) != 0 && (term == nullptr || std::string_view(term) != "dumb");
}

}  // namespace retake::cli
