#include "cli/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/text.h"

namespace retake::cli {
namespace {

void declare_flag(CLI::App& app, const Flag& flag) {
  const std::string names = flag.letter != 0 ? format("-{},{}", flag.letter, flag.name) : flag.name;
  if (flag.value.empty()) {
    app.add_flag(names)->disable_flag_override();
  } else {
    app.add_option(names)->expected(1)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
}

Result<std::string> checked_flag_value(const Flag& flag, const std::string& value) {
  if (value.empty()) return fail(Status::kBadInput, "{} needs a value: {}", flag.name, flag.value);
  if (flag.choices.empty()) return value;
  for (const auto& choice : flag.choices) {
    if (equals_ignoring_case(choice, value)) return choice;
  }
  return fail(Status::kBadInput, "{} takes one of {}; not '{}'", flag.name,
              join(flag.choices, ", "), value);
}

Result<> collect_flag(const CLI::App& app, const Flag& flag, Arguments& arguments) {
  const auto& given = app.get_option(flag.name)->results();
  if (given.empty()) return {};
  auto& values = arguments.flags[flag.name];
  if (flag.value.empty()) return {};
  if (given.size() > 1 && !flag.repeatable) {
    return fail(Status::kBadInput, "{} is given more than once", flag.name);
  }
  for (const auto& value : given) {
    RETAKE_ASSIGN(values.emplace_back(), checked_flag_value(flag, value));
  }
  return {};
}

Failure unknown_flag(const Command& command, std::string_view word) {
  const auto name = word.substr(0, word.find('='));
  std::vector<std::string_view> names;
  for (const auto& flag : command.flags) names.push_back(flag.name);
  const auto meant = name.size() > 2 ? closest_word(name, names) : "";
  if (!meant.empty()) {
    return fail(Status::kBadInput, "unknown flag {}; did you mean {}?", name, meant);
  }
  return fail(Status::kBadInput, "unknown flag {}{}", name,
              command.takes_program ? "; a program's own flags go after --" : "");
}

Result<> read_flags_and_operands(const Command& command, std::vector<std::string> words,
                                 Arguments& arguments) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  for (const auto& flag : command.flags) {
    declare_flag(app, flag);
    // CLI11 would take the next word for the value.
    if (std::find(words.begin(), words.end(), flag.name + "=") != words.end()) {
      RETAKE_TRY(checked_flag_value(flag, ""));
    }
  }
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
  } catch (const CLI::Error& error) {
    return fail(Status::kBadInput, "{}", error.what());
  }
  for (const auto& flag : command.flags) RETAKE_TRY(collect_flag(app, flag, arguments));
  for (auto& word : app.remaining()) {
    if (word.size() > 1 && word[0] == '-') return unknown_flag(command, word);
    arguments.operands.push_back(std::move(word));
  }
  return {};
}

Result<> count_operands(const Command& command, const std::vector<std::string>& operands) {
  if (operands.size() < command.least_operands) {
    return fail(Status::kBadInput, "expected {}", command.usage);
  }
  if (operands.size() > command.most_operands) {
    return fail(Status::kBadInput, "unexpected argument '{}'{}", operands[command.most_operands],
                command.takes_program ? "; a program and its arguments go after --" : "");
  }
  return {};
}

}  // namespace

Result<Arguments> parse_arguments(const Command& command, std::vector<std::string> words) {
  const auto dashes = std::find(words.begin(), words.end(), "--");
  Arguments arguments;
  const bool has_flags = std::any_of(words.begin(), dashes,
                                     [](const std::string& word) { return word.starts_with('-'); });
  if (has_flags) {
    RETAKE_TRY(read_flags_and_operands(command, {words.begin(), dashes}, arguments));
  } else {
    arguments.operands.assign(words.begin(), dashes);
  }
  if (dashes != words.end()) {
    auto& rest = command.takes_program ? arguments.program : arguments.operands;
    rest.insert(rest.end(), dashes + 1, words.end());
  }
  if (!arguments.has("--help")) RETAKE_TRY(count_operands(command, arguments.operands));
  return arguments;
}

}  // namespace retake::cli
