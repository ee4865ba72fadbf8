#include "cli/command.h"

#include <algorithm>

#include "base/text.h"

namespace retake::cli {
namespace {

const CommandEntry* newest_entry = nullptr;

std::ptrdiff_t rank_in_manual(std::string_view name) {
  static constexpr std::string_view kOrder[] = {"test",   "run",    "compare", "check", "record",
                                                "import", "review", "show",    "merge", "audit",
                                                "verify", "doctor", "mcp"};
  return std::find(std::begin(kOrder), std::end(kOrder), name) - std::begin(kOrder);
}

}  // namespace

const std::vector<std::string>& Arguments::values(std::string_view flag) const {
  static const std::vector<std::string> kNone;
  const auto found = flags.find(flag);
  return found == flags.end() ? kNone : found->second;
}

const std::string& Arguments::value(std::string_view flag) const {
  static const std::string kAbsent;
  const auto& given = values(flag);
  return given.empty() ? kAbsent : given.back();
}

Result<std::optional<std::int64_t>> Arguments::integer(std::string_view flag, std::int64_t least,
                                                       std::int64_t most) const {
  if (!has(flag)) return std::nullopt;
  const auto number = parse_integer(value(flag));
  if (number && *number >= least && *number <= most) return number;
  return fail(Status::kBadInput, "{} takes a whole number from {} to {}, not '{}'", flag, least,
              most, value(flag));
}

CommandEntry::CommandEntry(const char* command_name, const char* one_line,
                           Command (*describer)()) noexcept
    : name(command_name),
      summary(one_line),
      describe(describer),
      next(std::exchange(newest_entry, this)) {}

std::vector<const CommandEntry*> all_commands() {
  std::vector<const CommandEntry*> entries;
  for (const auto* entry = newest_entry; entry != nullptr; entry = entry->next) {
    entries.push_back(entry);
  }
  std::sort(entries.begin(), entries.end(), [](const auto* a, const auto* b) {
    return std::pair(rank_in_manual(a->name), a->name) <
           std::pair(rank_in_manual(b->name), b->name);
  });
  return entries;
}

Command describe_fully(const CommandEntry& entry) {
  Command command = entry.describe();
  command.flags.push_back({.name = "--color",
                           .value = "WHEN",
                           .help = "Use colour; by default on a terminal, unless NO_COLOR is set",
                           .choices = {"auto", "always", "never"}});
  command.flags.push_back({.name = "--help", .help = "Show this help", .letter = 'h'});
  return command;
}

}  // namespace retake::cli
