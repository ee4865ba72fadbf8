#include "compare/record_lines.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/text.h"
#include "schemas/enum_names.h"

namespace retake::compare {
namespace {

std::string process_line(const ProcessNode& node) {
  std::string line = node.command.empty() ? "(shell lines)" : shell_join(node.command);
  for (const std::vector<std::string>& command : node.execs) line += " => " + shell_join(command);
  if (node.forked_only) line += " (forked)";
  if (node.code) line += format(" (exit {})", *node.code);
  if (node.signal) line += format(" ({})", signal_name(*node.signal));
  return line;
}

}  // namespace

Listing listing_of(const ServiceEvent& event) { return {event.name + ": " + event.event}; }

Listing listing_of(const std::vector<std::string>& command) { return {shell_join(command)}; }

Listing listing_of(const ProcessNode& tree, bool unordered) {
  std::vector<Listing> children;
  for (const ProcessNode& child : tree.children) children.push_back(listing_of(child, unordered));
  if (unordered) std::sort(children.begin(), children.end());
  Listing lines{process_line(tree)};
  for (const Listing& child : children) {
    for (const std::string& line : child) lines.push_back("  " + line);
  }
  return lines;
}

std::string describe(const FileState& state) {
  std::string text(retake::name_of(state.type));
  if (state.symlink_target) text += " to " + *state.symlink_target;
  if (state.mode) text += format(", mode {:04o}", *state.mode);
  if (state.size && !state.text) text += ", " + count_of(*state.size, "byte");
  if (!state.sha256.empty() && !state.text) text += ", sha256 " + state.sha256;
  return state.unreadable ? text + ", unreadable" : text;
}

}  // namespace retake::compare
