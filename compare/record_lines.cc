#include "compare/record_lines.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/text.h"
#include "schemas/enum_names.h"

namespace retake::compare {
namespace {

/// Adds " (NOTE)" unless the note is the usual one.
std::string with_note(std::string line, const std::string& note, std::string_view usual = "") {
  return note == usual ? std::move(line) : format("{} ({})", line, note.empty() ? "-" : note);
}

std::string process_line(const ProcessNode& node) {
  std::string line = node.command.empty() ? "(shell lines)" : shell_join(node.command);
  for (const std::vector<std::string>& command : node.execs) line += " => " + shell_join(command);
  if (node.forked_only) line += " (forked)";
  if (node.code) line += format(" (exit {})", *node.code);
  if (node.signal) line += format(" ({})", signal_name(*node.signal));
  return line;
}

}  // namespace

Listing listing_of(const ProtocolEvent& event) {
  std::string head = event.protocol + " " + event.direction;
  if (!event.method.empty()) head += " " + event.method;
  const std::string place =
      (event.scheme.empty() ? "" : event.scheme + "://") + event.host + event.path;
  if (!place.empty()) head += " " + place;
  if (!event.query.empty()) head += "?" + event.query;
  if (!event.frame.empty()) head += format(" [{}]", event.frame);
  if (event.status) head += format(" {}", *event.status);
  Listing lines{with_note(head, event.outcome, "matched")};
  for (const auto& [name, value] : event.headers) lines.push_back(format("  {}: {}", name, value));
  for (const std::string& line : split_lines(event.data)) {
    lines.push_back(line.empty() ? "  |" : "  | " + line);
  }
  return lines;
}

Listing listing_of(const ShimCall& call) {
  std::string line = shell_quote(call.name);
  if (!call.arguments.empty()) line += " " + shell_join(call.arguments);
  line = with_note(line, "in " + call.working_directory, "in <working-directory>");
  return {with_note(line, call.outcome, "matched")};
}

Listing listing_of(const Access& access) {
  std::string line = access.kind + " " + access.target;
  if (!access.to.empty()) line += " -> " + access.to;
  return {access.refused ? line + " (refused)" : line};
}

Listing listing_of(const Finding& finding) {
  Listing lines{
      format("{} {}: {}", retake::name_of(finding.severity), finding.rule, finding.message)};
  if (!finding.process.empty()) lines.push_back("  by " + shell_join(finding.process));
  if (finding.access) lines.push_back("  " + listing_of(*finding.access)[0]);
  return lines;
}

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
