#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"

namespace retake::cli {
namespace {

bool completes_as_path(const Flag& flag) {
  for (const char* word : {"FILE", "PATH", "SCENARIO", "CAPTURE"}) {
    if (flag.value == word) return true;
  }
  return false;
}

std::string bash_command_case(const CommandEntry& entry) {
  std::vector<std::string> names;
  std::string values;
  for (const Flag& flag : describe_fully(entry).flags) {
    names.push_back(flag.name);
    if (flag.value.empty()) continue;
    const std::string action =
        completes_as_path(flag)
            ? "return"
            : format("choices='{}'; compopt +o default 2>/dev/null", join(flag.choices, " "));
    values += format("        {}{}) {} ;;\n", flag.letter != 0 ? format("-{} | ", flag.letter) : "",
                     flag.name, action);
  }
  return format(
      "    {})\n      case $previous in\n{}        *) [[ $word != -* ]] || choices='{}' ;;\n"
      "      esac\n      ;;\n",
      entry.name, values, join(names, " "));
}

std::string bash_completions() {
  std::vector<std::string> names;
  std::string cases;
  for (const auto* entry : all_commands()) {
    names.emplace_back(entry->name);
    cases += bash_command_case(*entry);
  }
  return format(R"bash(_retake() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} choices=
  COMPREPLY=()
  case ${{COMP_WORDS[1]}} in
{}  esac
  ((COMP_CWORD > 1)) || choices='{} --help --version'
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _retake retake
)bash",
                cases, join(names, " "));
}

std::string zsh_escaped(std::string text) {
  for (const char* special : {"[", "]", ":"})
    text = replace_all(text, special, format("\\{}", special));
  return text;
}

std::string zsh_flag_specs(const Flag& flag) {
  std::string rest = format("[{}]", zsh_escaped(flag.help));
  if (!flag.value.empty()) {
    const std::string action = completes_as_path(flag) ? "_files"
                               : flag.choices.empty()  ? " "
                                                       : format("({})", join(flag.choices, " "));
    rest += format(":{}:{}", zsh_escaped(flag.value), action);
  }
  const std::string_view many = flag.repeatable ? "*" : "";
  const auto spec = [&](const std::string& name, std::string_view value_mark) {
    return format(
        " \\\n        {}",
        shell_quote(format("{}{}{}{}", many, name, flag.value.empty() ? "" : value_mark, rest)));
  };
  return spec(flag.name, "=") + (flag.letter != 0 ? spec(format("-{}", flag.letter), "+") : "");
}

std::string zsh_completions() {
  std::string commands;
  std::string cases;
  for (const auto* entry : all_commands()) {
    commands += format("    {}\n", shell_quote(format("{}:{}", entry->name, entry->summary)));
    cases += format("    {})\n      _arguments -S", entry->name);
    for (const Flag& flag : describe_fully(*entry).flags) cases += zsh_flag_specs(flag);
    cases += " \\\n        '*:file:_files'\n      ;;\n";
  }
  return format(R"zsh(#compdef retake
if ((CURRENT == 2)); then
  local -a subcommands=(
{}  )
  _describe command subcommands
else
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
fi
)zsh",
                commands, cases);
}

std::string fish_completions() {
  std::string out;
  for (const auto* entry : all_commands()) {
    out += format("complete -c retake -n __fish_use_subcommand -f -a {} -d {}\n", entry->name,
                  shell_quote(entry->summary));
    for (const Flag& flag : describe_fully(*entry).flags) {
      out += format("complete -c retake -n '__fish_seen_subcommand_from {}' -l {}", entry->name,
                    flag.name.substr(2));
      if (flag.letter != 0) out += format(" -s {}", flag.letter);
      if (!flag.value.empty()) out += completes_as_path(flag) ? " -r" : " -x";
      if (!flag.choices.empty()) out += format(" -a '{}'", join(flag.choices, " "));
      out += format(" -d {}\n", shell_quote(flag.help));
    }
  }
  return out;
}

Result<Status> completions_command(const Arguments& arguments) {
  const std::string shell = to_lower(arguments.operands[0]);
  if (shell != "bash" && shell != "zsh" && shell != "fish") {
    return fail(Status::kBadInput, "there are completions for bash, zsh and fish, not '{}'", shell);
  }
  RETAKE_TRY(print(shell == "bash"  ? bash_completions()
                   : shell == "zsh" ? zsh_completions()
                                    : fish_completions()));
  return Status::kPassed;
}

Command describe_completions() {
  return {.usage = "SHELL",
          .description = "Prints the completions for bash, zsh or fish. The packages install them.",
          .least_operands = 1,
          .most_operands = 1,
          .run = completions_command};
}

const CommandEntry kCompletionsEntry("completions", "Print completions for bash, zsh or fish",
                                     describe_completions);

}  // namespace
}  // namespace retake::cli
