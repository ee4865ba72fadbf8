#include "report/sections.h"

#include <algorithm>
#include <map>

#include "base/os/signals.h"
#include "base/text.h"
#include "schemas/capture/record_lists.h"
#include "schemas/enum_names.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

constexpr size_t kBodyLinesListed = 20;
constexpr int kDeepestProcessListed = 64;

Line line_in_style(std::string text, const char* style) {
  const auto size = static_cast<std::uint32_t>(text.size());
  return {std::move(text), {{0, size, style}}};
}

void append_stream(std::vector<Line>& lines, const std::vector<std::string>& stream) {
  for (const std::string& text : stream) lines.push_back({text});
}

void drop_empty_end(std::vector<Line>& lines) {
  while (!lines.empty() && lines.back().text.empty()) lines.pop_back();
}

std::string process_phrase(const ProcessNode& node) {
  std::string text = node.command.empty() ? "(shell lines)" : shell_join(node.command);
  if (node.forked_only) text += " (fork)";
  for (const auto& command : node.execs) text += " → " + shell_join(command);
  if (node.code || node.signal) text += format("  [{}]", exit_phrase({node.code, node.signal}));
  return text;
}

/// `Node` is drawn by `phrase`, and has the children that `children` gives.
template <typename Node, typename Phrase, typename Children>
void append_tree(std::vector<std::string>& lines, const Node& node, const std::string& branch,
                 const std::string& indent, int depth, const Phrase& phrase,
                 const Children& children) {
  lines.push_back(branch + phrase(node));
  const auto& below = children(node);
  if (depth == kDeepestProcessListed && !below.empty()) return lines.push_back(indent + "└─ …");
  for (const Node& child : below) {
    const bool last = &child == &below.back();
    append_tree(lines, child, indent + (last ? "└─ " : "├─ "), indent + (last ? "   " : "│  "),
                depth + 1, phrase, children);
  }
}

std::vector<std::string> traced_tree(const ProcessNode& root) {
  std::vector<std::string> lines;
  append_tree(
      lines, root, "", "", 0, process_phrase,
      [](const ProcessNode& node) -> const auto& { return node.children; });
  return lines;
}

std::vector<std::string> sampled_tree(const std::vector<ProcessSample>& samples) {
  std::map<int, std::string> commands;
  std::map<int, std::vector<int>> children;
  std::vector<int> roots;
  for (const ProcessSample& sample : samples) {
    // A parent must have been seen first, which rules out cycles.
    if (!commands.contains(sample.pid)) {
      (commands.contains(sample.parent_pid) ? children[sample.parent_pid] : roots)
          .push_back(sample.pid);
    }
    commands[sample.pid] = sample.command;
  }
  std::vector<std::string> lines;
  for (const int root : roots) {
    append_tree(
        lines, root, "", "", 0, [&](int pid) { return commands[pid]; },
        [&](int pid) -> const auto& { return children[pid]; });
  }
  return lines;
}

template <typename Record>
std::vector<std::string> report_lines(const Record& record) {
  return listing_of(record);
}

std::vector<std::string> report_lines(const ProtocolEvent& event) {
  std::vector<std::string> lines{event_phrase(event)};
  const std::vector<std::string> body = split_lines(trim(event.data));
  for (size_t index = 0; index < std::min(body.size(), kBodyLinesListed); ++index) {
    lines.push_back("    " + body[index]);
  }
  if (body.size() > kBodyLinesListed) {
    lines.push_back(format("    … {}", count_of(body.size() - kBodyLinesListed, "more line")));
  }
  return lines;
}

std::vector<std::string> requests_of(const Capture& capture) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& prefix, const std::optional<TerminalCapture>& terminal) {
    if (!terminal) return;
    for (const std::string& request : terminal->requests) lines.push_back(prefix + request);
  };
  add("", capture.terminal);
  for (const ProgramCapture& program : capture.programs) add(program.name + ": ", program.terminal);
  for (const CommandCapture& command : capture.commands)
    add(format("`{}`: ", trim(command.command)), command.terminal);
  return lines;
}

std::string change_phrase(const FileEffect& effect, const std::string& when) {
  const FileState state = effect.after ? *effect.after : effect.before.value_or(FileState{});
  std::vector<std::string> notes;
  if (state.symlink_target) notes.push_back("link to " + *state.symlink_target);
  if (state.type == FileType::kFile && state.size) notes.push_back(count_of(*state.size, "byte"));
  if (effect.before && effect.before->mode && state.mode && effect.before->mode != state.mode) {
    notes.push_back(format("mode {:04o} → {:04o}", *effect.before->mode, *state.mode));
  }
  if (!when.empty()) notes.push_back(when);
  return format("{} {}{}{}", status_word(effect), effect.path,
                state.type == FileType::kDirectory ? "/" : "",
                notes.empty() ? "" : format(" ({})", join(notes, ", ")));
}

}  // namespace

std::vector<Line> session_of(std::span<const CommandCapture> commands) {
  std::vector<Line> session;
  for (const CommandCapture& command : commands) {
    const char* prompt = "$ ";
    for (const std::string& part : split_lines(trim(command.command))) {
      session.push_back(line_in_style(std::exchange(prompt, "> ") + part, "bold"));
    }
    if (const auto& terminal = command.terminal) {
      session.insert(session.end(), terminal->transcript.begin(), terminal->transcript.end());
    }
    append_stream(session, command.streams.out);
    drop_empty_end(session);
    for (const std::string& text : command.streams.err) {
      if (text.empty() && &text == &command.streams.err.back()) break;
      session.push_back({"2> " + text, {{0, 2, "faint red"}}});
    }
    if (command.exit.code != 0) {
      session.push_back(line_in_style(format("[{}]", exit_phrase(command.exit)), "red"));
    }
  }
  return session;
}

std::vector<Panel> panels_of(const Capture& capture) {
  std::vector<Panel> panels;
  const auto add_screens = [&](const std::string& prefix,
                               const std::optional<TerminalCapture>& terminal) {
    if (!terminal) return;
    for (const Screen& screen : terminal->screens) {
      panels.push_back({prefix + screen.name, screen.lines, &screen});
    }
  };
  const auto add_text = [&](std::string name, std::vector<Line> lines) {
    drop_empty_end(lines);
    if (!lines.empty()) panels.push_back({std::move(name), std::move(lines)});
  };
  const auto add_stream = [&](std::string name, const std::vector<std::string>& stream) {
    std::vector<Line> lines;
    append_stream(lines, stream);
    add_text(std::move(name), std::move(lines));
  };
  const auto add_program = [&](const std::string& prefix, const auto& program) {
    add_screens(prefix, program.terminal);
    if (program.terminal) {
      const size_t first = panels.size();
      add_text(prefix + "erased", program.terminal->erased);
      add_stream(prefix + "as written", program.terminal->written);
      add_stream(prefix + "from stderr", program.terminal->from_stderr);
      for (size_t index = first; index < panels.size(); ++index) panels[index].is_detail = true;
      add_text(prefix + "transcript", program.terminal->transcript);
    }
    if (!program.streams) return;
    add_stream(prefix + "stdout", program.streams->out);
    add_stream(prefix + "stderr", program.streams->err);
  };
  add_program("", capture);
  for (const ProgramCapture& program : capture.programs) add_program(program.name + ": ", program);
  for (const CommandCapture& command : capture.commands) add_screens("", command.terminal);
  add_text("shell", session_of(capture.commands));
  return panels;
}

std::vector<Panel> step_panels_of(const Capture& capture) {
  std::vector<Panel> panels;
  const auto add = [&](const std::string& prefix, const std::optional<TerminalCapture>& terminal) {
    if (!terminal) return;
    for (const Screen& screen : terminal->steps)
      panels.push_back({format("{}after {}", prefix, screen.name), screen.lines, &screen});
  };
  add("", capture.terminal);
  for (const ProgramCapture& program : capture.programs) add(program.name + ": ", program.terminal);
  return panels;
}

std::vector<Section> sections_of(const Capture& capture) {
  std::vector<Section> sections;
  const auto add = [&](const char* title, std::vector<std::string> lines) {
    if (!lines.empty()) sections.push_back({title, std::move(lines)});
  };
  const auto add_each = [&](const char* title, const auto& items, const auto& phrase) {
    std::vector<std::string> lines;
    lines.reserve(items.size());
    for (const auto& item : items) lines.push_back(phrase(item));
    add(title, std::move(lines));
  };
  if (capture.terminal) add("Terminal left with", capture.terminal->state);
  add("Asked of the terminal", requests_of(capture));
  add_each("Programs", capture.programs, [](const ProgramCapture& program) {
    const bool has_state = program.terminal && !program.terminal->state.empty();
    return format("{}: {}{}", program.name, exit_phrase(program.exit),
                  has_state ? "; terminal left with " + join(program.terminal->state, ", ") : "");
  });
  for_each_record_list([&](const auto& row) {
    std::vector<std::string> lines;
    for (const auto& record : capture.*row.member) {
      for (std::string& line : report_lines(record)) lines.push_back(std::move(line));
    }
    add(row.title, std::move(lines));
  });
  if (capture.processes.tree) {
    add("Process tree", traced_tree(*capture.processes.tree));
  } else if (capture.evidence) {
    add("Process tree, as sampled", sampled_tree(capture.evidence->process_samples));
  }
  add_each("Left running", capture.processes.leftovers, shell_join);
  add_each("Services", capture.processes.services,
           [](const ServiceEvent& service) { return service.name + ": " + service.event; });
  add_each("Truncated", capture.truncations, [](const Truncation& cut) {
    return format("{}, by {}", name_of(cut.dimension), limit_in_words(cut.limit));
  });
  add_each("Not observed", capture.residual_unknowns,
           [](const Unobserved& unknown) { return unknown.scope + ": " + unknown.reason; });
  return sections;
}

std::vector<FileChange> file_changes_of(const Capture& capture) {
  std::vector<FileChange> changes;
  const auto add = [&](const std::vector<FileEffect>& effects, const std::string& when) {
    for (const FileEffect& effect : effects)
      changes.push_back({change_phrase(effect, when), &effect});
  };
  for (const CommandCapture& command : capture.commands) {
    add(command.filesystem_effects, format("by {}", trim(command.command)));
  }
  for (const Checkpoint& checkpoint : capture.checkpoints) {
    add(checkpoint.filesystem_effects, "at checkpoint " + checkpoint.name);
  }
  add(capture.filesystem_effects, "");
  return changes;
}

std::string exit_phrase(const Exit& exit) {
  if (exit.reason != ExitReason::kExited) {
    const std::string reason = replace_all(name_of(exit.reason), "_", " ");
    return exit.limit.empty() ? reason : format("{} ({})", reason, exit.limit);
  }
  if (exit.signal) return "killed by " + signal_name(*exit.signal);
  return exit.code ? format("exit {}", *exit.code) : "exited";
}

std::string event_phrase(const ProtocolEvent& event) {
  std::vector<std::string> words;
  const bool is_response = event.direction == "response";
  if (event.protocol != "http") words = {event.protocol, event.direction};
  if (is_response && event.protocol == "http") words = {"←"};
  if (!event.frame.empty()) words.push_back(event.frame);
  if (event.status) words.push_back(std::to_string(*event.status));
  if (!is_response && !event.method.empty()) words.push_back(event.method);
  const std::string target =
      event.host + event.path + (event.query.empty() ? "" : "?") + event.query;
  if (!target.empty()) words.push_back(target);
  if (event.outcome != EventOutcome::kMatched)
    words.push_back(format("({})", name_of(event.outcome)));
  return join(words, " ");
}

}  // namespace retake::report
