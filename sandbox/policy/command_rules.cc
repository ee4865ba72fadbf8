#include "sandbox/policy/command_rules.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/text.h"
#include "sandbox/files/file_rules.h"
#include "sandbox/policy/refusal.h"

namespace retake::sandbox {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kProgramFolders =
    "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
constexpr std::string_view kPrivilegeTools = "sudo sudoedit su doas pkexec runuser run0";
constexpr std::string_view kShells =
    "sh bash rbash dash ash zsh ksh mksh csh tcsh fish yash nu pwsh";
/// Programs that run the command in their arguments.
constexpr std::string_view kWrappers =
    "env nice nohup timeout setsid stdbuf time xargs busybox taskset ionice chrt flock unshare "
    "setpriv setarch strace ld.so ld-linux-x86-64.so ld-linux-aarch64.so";
constexpr std::string_view kWordsBeforeCommands =
    "if then else elif do while until ! { exec command";

/// The options with which an interpreter takes source text as an argument.
struct InlineOptions {
  std::string_view programs;
  std::string_view letters;
  std::string_view words;
};
constexpr InlineOptions kInlineOptions[] = {
    {kShells, "c", "--command"},
    {"python pypy", "c", ""},
    {"node nodejs bun deno", "ep", "--eval --print eval"},
    {"perl ruby lua luajit Rscript julia", "eE", "--eval"},
    {"php", "r", "--run"},
};

bool is_one_of(std::string_view word, std::string_view list) {
  const auto words = split(list, ' ');
  return !word.empty() && std::find(words.begin(), words.end(), word) != words.end();
}

/// "python" for "/usr/bin/python3.11".
std::string_view family_name(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

/// A program under each name that it goes by: as written, at each link, and as it really is.
class Program {
 public:
  explicit Program(const std::string& path) : paths_{path} {
    if (!path.starts_with('/')) return;
    const ResolvedPath trail = follow_path(path);
    for (const auto& [link, target] : trail.links) {
      if (!is_folder(link)) paths_.push_back(link);
    }
    paths_.push_back(trail.real);
  }

  const std::string& real() const { return paths_.back(); }
  std::string shown() const {
    const std::string& written = paths_.front();
    return printable(written == real() ? written : format("{} ({})", written, real()));
  }

  bool belongs_to(std::string_view families) const {
    return std::any_of(paths_.begin(), paths_.end(), [&](const std::string& path) {
      return is_one_of(base_name(path), families) || is_one_of(family_name(path), families);
    });
  }

  /// For blocking, any of its names is enough.
  bool has_name_in(const Words& entries) const {
    return std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) {
      return is_meant_by(entry) || std::any_of(paths_.begin(), paths_.end(),
                                               [&](const auto& path) { return fits(entry, path); });
    });
  }

  /// For allowing, only the real file counts, since anyone can give a link an allowed name.
  bool is_in(const Words& entries) const {
    return std::any_of(entries.begin(), entries.end(),
                       [&](const std::string& entry) { return is_allowed_by(entry); });
  }

 private:
  static bool fits(const std::string& entry, const std::string& path) {
    const std::string subject = contains(entry, "/") ? path : std::string(base_name(path));
    return ::fnmatch(entry.c_str(), subject.c_str(), 0) == 0;
  }

  bool is_meant_by(const std::string& entry) const {
    if (fits(entry, real())) return true;
    const std::string path = contains(entry, "/") ? entry : find_executable(entry, kProgramFolders);
    return !path.empty() && fits(follow_path(path).real, real());
  }

  /// The name of an installed program means that program, and no other file of that name.
  bool is_allowed_by(const std::string& entry) const {
    const char* own_path = std::getenv("PATH");
    bool is_installed = false;
    for (const std::string_view folders : {kProgramFolders, {own_path ? own_path : ""}}) {
      const std::string path = contains(entry, "/") ? "" : find_executable(entry, folders);
      if (!path.empty() && follow_path(path).real == real()) return true;
      is_installed = is_installed || !path.empty();
    }
    return !is_installed && is_meant_by(entry);
  }

  Words paths_;
};

/// A bare name that is not installed is still judged by that name.
Program program_named(const std::string& word) {
  const std::string found = contains(word, "/") ? "" : find_executable(word, kProgramFolders);
  return Program(found.empty() ? word : found);
}

/// The rules that hold for every program that a command is seen to lead to.
Result<> check_blocks(const Policy& policy, const Program& program) {
  if (program.has_name_in(policy.blocked_executables)) {
    return refuse(policy, "blocked_executables", format("{} is blocked", program.shown()));
  }
  if (program.belongs_to(kPrivilegeTools)) {
    Words by_name = policy.allowed_executables.value_or(Words{});
    std::erase_if(by_name, [](const std::string& entry) { return contains(entry, "*"); });
    if (!program.is_in(by_name)) {
      return refuse(policy, "allowed_executables",
                    format("{} is a privilege tool, and is not listed by name", program.shown()));
    }
  }
  struct stat info {};
  if (policy.block_setuid && program.real().starts_with('/') &&
      ::stat(program.real().c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
      (info.st_mode & (S_ISUID | S_ISGID)) != 0) {
    return refuse(policy, "block_setuid", format("{} is setuid or setgid", program.shown()));
  }
  if (policy.block_shells && program.belongs_to(kShells)) {
    return refuse(policy, "block_shells", format("{} is a shell", program.shown()));
  }
  return {};
}

Result<> check_allow_lists(const Policy& policy, const Program& program) {
  if (policy.executable_roots &&
      !is_within_any(program.real(), resolve_roots(*policy.executable_roots))) {
    return refuse(policy, "executable_roots", format("{} is under none of them", program.shown()));
  }
  if (policy.allowed_executables && !program.is_in(*policy.allowed_executables)) {
    return refuse(policy, "allowed_executables", format("{} is not listed", program.shown()));
  }
  if (is_within_any(program.real(), resolve_roots(policy.blocked_roots))) {
    return refuse(policy, "blocked_roots", format("{} is under one of them", program.shown()));
  }
  return {};
}

bool takes_inline_code(const Program& program, const Words& arguments) {
  for (const InlineOptions& options : kInlineOptions) {
    if (!program.belongs_to(options.programs)) continue;
    for (const std::string_view word : arguments) {
      if (is_one_of(word.substr(0, word.find('=')), options.words)) return true;
      if (!word.starts_with('-') || word.starts_with("--")) continue;
      // Letters may be joined to each other and to the text: -xc, -c'print()'.
      const size_t end = word.find_first_of(" '\"(=./:");
      if (word.substr(0, end).find_first_of(options.letters) != std::string_view::npos) return true;
    }
  }
  return false;
}

/// "NAME" for "NAME=value".
std::string assigned_name(std::string_view word) {
  const size_t end =
      word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
  return end != std::string_view::npos && word[end] == '=' ? std::string(word.substr(0, end)) : "";
}

bool is_loader_variable(std::string_view name) {
  return name.starts_with("LD_") || name == "GCONV_PATH";
}

Result<> check_invocation(const Policy& policy, const Program& program, const Words& arguments) {
  RETAKE_TRY(check_blocks(policy, program));
  if (policy.block_inline_code && takes_inline_code(program, arguments)) {
    return refuse(policy, "block_inline_code",
                  format("{} is given source text as an argument", program.shown()));
  }
  return {};
}

/// A wrapper's own options are not known, so every word that names a program is taken for one.
Result<> check_wrapped(const Policy& policy, const Words& given) {
  Words words;
  for (const std::string& argument : given) {
    for (const std::string_view word : split(argument, ' ')) words.emplace_back(word);
  }
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (const std::string name = assigned_name(*word); !name.empty()) {
      RETAKE_TRY(check_variable(policy, name));
      continue;
    }
    const Program program = program_named(*word);
    const bool exists = program.real().starts_with('/') && !is_folder(program.real()) &&
                        ::access(program.real().c_str(), X_OK) == 0;
    if (!exists && !program.belongs_to(kPrivilegeTools)) continue;
    RETAKE_TRY(check_invocation(policy, program, Words(word + 1, words.end())));
    RETAKE_TRY(check_allow_lists(policy, program));
    if (!program.belongs_to(kWrappers)) break;
  }
  return {};
}

/// Looks at the first word of each simple command. This is for a clear refusal of the plain case: a
/// shell can spell a name in endless ways, and the sandbox is what stops those.
Result<> check_shell_text(const Policy& policy, std::string text) {
  std::erase_if(text,
                [](char letter) { return letter == '"' || letter == '\'' || letter == '\\'; });
  std::replace(text.begin(), text.end(), '\t', ' ');
  std::replace_if(
      text.begin(), text.end(),
      [](char letter) {
        return contains(";&|(`", {&letter, 1});
      },
      '\n');
  std::set<std::string_view> seen;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view word : split(line, ' ')) {
      if (word.empty() || word == "export" || is_one_of(word, kWordsBeforeCommands)) continue;
      if (const std::string name = assigned_name(word); !name.empty()) {
        if (is_loader_variable(name)) RETAKE_TRY(check_variable(policy, name));
        continue;
      }
      if (seen.insert(word).second) {
        RETAKE_TRY(
            check_blocks(policy, program_named(std::string(word.substr(0, word.find(')'))))));
      }
      if (!is_one_of(word, kWrappers)) break;
    }
  }
  return {};
}

Result<> check_arguments(const Policy& policy, const Command& command) {
  const Words& arguments = command.arguments;
  if (policy.max_arguments && std::ssize(arguments) > *policy.max_arguments) {
    return refuse(policy, "max_arguments",
                  format("a command has {}, and {} are allowed",
                         count_of(arguments.size(), "argument"), *policy.max_arguments));
  }
  for (size_t i = 0; policy.max_argument_length && i < arguments.size(); ++i) {
    if (std::ssize(arguments[i]) <= *policy.max_argument_length) continue;
    return refuse(policy, "max_argument_length",
                  format("argument {} has {} bytes, and {} are allowed", i + 1, arguments[i].size(),
                         *policy.max_argument_length));
  }
  for (const std::string& pattern : policy.blocked_argument_patterns) {
    RETAKE_ASSIGN(const Regex regex, Regex::compile(pattern));
    const auto found = [&](const std::string& text) { return regex.found_in(text); };
    if (std::any_of(arguments.begin(), arguments.end(), found) || found(join(arguments, " ")) ||
        (!command.source.empty() && found(command.source))) {
      return refuse(
          policy, "blocked_argument_patterns",
          format("{} matches {}", command.inline_key.empty() ? "an argument" : command.inline_key,
                 printable(pattern)));
    }
  }
  return {};
}

bool name_fits_any(const std::string& name, const Words& patterns) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

}  // namespace

Result<> check_command(const Policy& policy, const Command& command) {
  RETAKE_TRY(check_arguments(policy, command));
  if (command.executable.empty()) {
    if (!policy.executable_roots ||
        is_within_any("/tmp", resolve_roots(*policy.executable_roots))) {
      return {};
    }
    return refuse(policy, "executable_roots",
                  "a program in the run's own root is under none of them");
  }
  const Program program(command.executable);
  RETAKE_TRY(check_blocks(policy, program));
  RETAKE_TRY(check_allow_lists(policy, program));
  if (policy.block_inline_code && !command.inline_key.empty()) {
    return refuse(policy, "block_inline_code",
                  format("`{}` is source text in the scenario", command.inline_key));
  }
  RETAKE_TRY(check_invocation(policy, program, command.arguments));
  if (program.belongs_to(kWrappers)) RETAKE_TRY(check_wrapped(policy, command.arguments));
  if (program.belongs_to(kShells)) {
    RETAKE_TRY(check_shell_text(policy, command.source));
    const auto& words = command.arguments;
    if (words.size() > 1 && takes_inline_code(program, {words[0]})) {
      RETAKE_TRY(check_shell_text(policy, words[1]));
    }
  }
  for (const std::string& word : shebang_of(program.real())) {
    RETAKE_TRY(check_blocks(policy, program_named(word)));
  }
  return {};
}

Result<> check_variable(const Policy& policy, const std::string& name) {
  const std::string shown = printable(name);
  if (name_fits_any(name, policy.blocked_environment)) {
    return refuse(policy, "blocked_environment", format("{} is blocked", shown));
  }
  const Words allowed = policy.allowed_environment.value_or(Words{});
  if (is_loader_variable(name) && std::count(allowed.begin(), allowed.end(), name) == 0) {
    return refuse(policy, "allowed_environment",
                  format("{} is a loader variable, and is not listed by name", shown));
  }
  if (policy.allowed_environment && !name_fits_any(name, allowed)) {
    return refuse(policy, "allowed_environment", format("{} is not listed", shown));
  }
  return {};
}

std::set<std::string> blocked_program_files(const Policy& policy) {
  std::set<std::string> files;
  for (const std::string& entry : policy.blocked_executables) {
    const bool is_path = contains(entry, "/");
    const std::string name(base_name(entry));
    const std::string folders = is_path ? parent_path(entry) : std::string(kProgramFolders);
    for (const std::string_view folder : split(folders, ':')) {
      const bool is_glob = name.find_first_of("*?[") != std::string::npos;
      const Words found =
          is_glob ? list_folder(std::string(folder)).value_or(Words{}) : Words{name};
      for (const std::string& candidate : found) {
        if (!name_fits_any(candidate, {name})) continue;
        const auto real = real_path(join_path(folder, candidate));
        if (real && !is_folder(*real)) files.insert(*real);
      }
    }
  }
  return files;
}

bool is_interpreter(const std::string& executable) {
  return std::any_of(std::begin(kInlineOptions), std::end(kInlineOptions),
                     [&](const InlineOptions& options) {
                       return is_one_of(family_name(executable), options.programs);
                     });
}

Words shebang_of(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  char start[256];
  const ssize_t size = ::pread(file.get(), start, sizeof start, 0);
  const std::string_view text(start, static_cast<size_t>(std::max<ssize_t>(size, 0)));
  Words words;
  if (!text.starts_with("#!")) return words;
  for (const std::string_view word : split(text.substr(2, text.find('\n') - 2), ' ')) {
    if (!trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

std::set<std::string> resolve_roots(const Words& roots) {
  std::set<std::string> resolved;
  for (const std::string& root : roots) resolved.insert(follow_path(root).real);
  return resolved;
}

}  // namespace retake::sandbox
