#include "cli/import/tape_scenario.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/plan/run_layout.h"
#include "schemas/names.h"
#include "schemas/scenario/rules.h"
#include "schemas/scenario/step_text.h"

namespace retake::cli {
namespace {

/// Each starts without the user's settings and keeps no history, as under VHS.
struct TapeShell {
  std::string_view name;
  const char* command;
  const char* prompt_variable;
};

constexpr TapeShell kTapeShells[] = {{"bash", "bash --noprofile --norc +o history", "PS1"},
                                     {"zsh", "zsh --no-rcs", "PROMPT"},
                                     {"sh", "sh", "PS1"},
                                     {"fish",
                                      "fish --no-config --private -C 'function fish_greeting; end; "
                                      "function fish_prompt; printf \"> \"; end'",
                                      nullptr}};

class TapeConverter {
 public:
  explicit TapeConverter(const std::string& folder) : folder_(folder) {}

  void add(const TapeCommand& command) {
    using enum TapeCommand::Kind;
    switch (command.kind) {
      case kKey: return press(command.name, command.count);
      case kType: return type(command.text);
      case kPaste: return type(clipboard_);
      case kCopy: clipboard_ = command.text; return;
      case kSleep: ++sleeps_; return pause();
      case kWait: return wait(command.text.empty() ? settings_["WaitPattern"] : command.text);
      case kHide:
      case kShow: hidden_ = command.kind == kHide; return;
      case kScreenshot: return snapshot(screenshot_name(command.text));
      case kEnv: return set_variable(command);
      case kRequire: programs_.set(command.text, command.text); return;
      case kSet: settings_[command.name] = command.text; return;
      case kScroll: return drop(command, "it moves only the picture");
      case kOutput: return drop(command, "`retake show` draws a run");
      case kSource: return;
    }
  }

  Result<ImportedTape> finish() {
    if (steps_.items().empty())
      return fail(Status::kBadInput, "the tape types nothing, so there is nothing to test");
    Json document;
    RETAKE_TRY(choose_shell(document));
    choose_size();
    find_inputs();
    for (auto [key, value] : {std::pair{"programs", &programs_},
                              {"files", &files_},
                              {"environment", &environment_},
                              {"terminal", &terminal_}}) {
      if (!value->is_null()) document.set(key, std::move(*value));
    }
    // A pause at the end needs no snapshot, since the last screen is always kept.
    document.set("steps", std::move(steps_));
    if (sleeps_ > 0) {
      notes_.push_back(
          format("dropped {}: each step waits until the program is ready, and a snapshot keeps "
                 "what a pause showed",
                 count_of(sleeps_, "Sleep")));
    }
    settings_.erase("WaitPattern");
    std::vector<std::string> names;
    for (const auto& [name, value] : settings_) names.push_back(name);
    if (!names.empty())
      notes_.push_back(
          format("dropped Set {}: a run has no picture and no pace", join(names, ", ")));
    return ImportedTape{std::move(document), std::move(notes_)};
  }

 private:
  static std::string screenshot_name(const std::string& path) {
    const std::string_view name = base_name(path);
    return std::string(name.substr(0, name.rfind('.')));
  }

  void drop(const TapeCommand& command, std::string_view why) {
    notes_.push_back(format("{}: dropped {}: {}", to_string(command.place), command.name, why));
  }

  void add_step(const char* verb, Json value) {
    steps_.push(Json::object({{verb, std::move(value)}}));
  }

  void snapshot(const std::string& wanted) {
    std::string name = wanted.empty() ? "screen" : wanted;
    for (int number = 2; name == "final" || !snapshots_.insert(name).second; ++number) {
      name = format("{}-{}", wanted, number);
    }
    add_step("snapshot", name);
    worth_keeping_ = paused_ = false;
  }

  /// An author pauses where there is something to see. Text that was only typed is not that.
  void pause() { paused_ = paused_ || (worth_keeping_ && !hidden_); }

  void keep_what_the_pause_showed() {
    if (paused_) snapshot(format("pause-{}", ++pauses_kept_));
  }

  void type(const std::string& text) {
    if (text.empty()) return;
    keep_what_the_pause_showed();
    // A single letter is mostly a command to a full-screen program.
    worth_keeping_ = text.size() == 1;
    typed_ += text;
    add_step("type", literal_in_scenario(text));
  }

  void press(const std::string& key, int count) {
    if (count == 0) return;
    // A program that has to be interrupted may never come to rest for a snapshot.
    if (key == "Ctrl+C" || key == "Ctrl+Z" || key == "Ctrl+\\") paused_ = false;
    keep_what_the_pause_showed();
    worth_keeping_ = true;
    if (key == "Backspace") {
      typed_.resize(typed_.size() - std::min<size_t>(count, typed_.size()));
    } else {
      typed_ += key == "Space" ? ' ' : '\n';
    }
    add_step("press", count == 1 ? Json(key) : Json(std::vector<std::string>(count, key)));
  }

  /// Without an expression VHS waits for the prompt, as every step does.
  void wait(const std::string& expression) {
    if (!expression.empty()) add_step("wait", Json::object({{"regex", expression}}));
    pause();
  }

  void set_variable(const TapeCommand& command) {
    if (command.name == "TERM") {
      terminal_.set("term", command.text);
    } else if (const std::string why = shape::own_variable_rule(command.name); !why.empty()) {
      drop(command, why);
    } else {
      environment_.set(command.name, literal_in_scenario(command.text));
    }
  }

  Result<> choose_shell(Json& document) {
    const auto given = settings_.extract("Shell");
    const std::string name = given ? given.mapped() : "bash";
    for (const TapeShell& shell : kTapeShells) {
      if (shell.name != name) continue;
      document.set("command", shell.command);
      if (shell.prompt_variable != nullptr && environment_[shell.prompt_variable].is_null()) {
        environment_.set(shell.prompt_variable, "> ");
      }
      return {};
    }
    document.set("command", Json::array({name}));
    notes_.push_back(format("{} is started with its own prompt and settings", name));
    return {};
  }

  /// A tape gives pixels. A cell of VHS's font is 0.6 of its size wide and 1.2 of it high.
  void choose_size() {
    const size_t count = settings_.size();
    const auto number = [&](const char* name, double usual) {
      const auto given = settings_.extract(name);
      const double value = given ? std::strtod(given.mapped().c_str(), nullptr) : usual;
      return value >= 0 && value < 1e6 ? value : usual;
    };
    const double font = std::max(number("FontSize", 22), 1.0);
    const double border = 2 * number("Padding", 60);
    const double columns =
        (number("Width", 1200) - border) / (0.6 * font + number("LetterSpacing", 1));
    const double rows =
        (number("Height", 600) - border) / (1.2 * font * std::max(number("LineHeight", 1), 0.1));
    if (settings_.size() == count) return;
    terminal_.set("columns", static_cast<int>(std::clamp(columns, 1.0, 1000.0)));
    terminal_.set("rows", static_cast<int>(std::clamp(rows, 1.0, 1000.0)));
    notes_.push_back(format("the size {}x{} is estimated from the tape's pixels",
                            terminal_["columns"].text(), terminal_["rows"].text()));
  }

  /// VHS runs in the current folder with the user's PATH, and a scenario with neither.
  void find_inputs() {
    const char* path = getenv("PATH");
    const std::string here = absolute_path(".");
    std::replace_if(
        typed_.begin(), typed_.end(),
        [](char c) {
          return contains(";|&(`", {&c, 1});
        },
        '\n');
    std::replace_if(
        typed_.begin(), typed_.end(),
        [](char c) {
          return contains("\"'<>=)", {&c, 1});
        },
        ' ');
    for (const std::string_view line : split(typed_, '\n')) {
      const auto words = split(trim(line), ' ');
      const std::string program(words.front());
      if (path != nullptr && !program.empty() && !contains(program, "/") &&
          !find_executable(program, path).empty() &&
          find_executable(program, capture::kDefaultPath).empty()) {
        programs_.set(program, program);
      }
      for (const std::string_view word : words) {
        const std::string file = absolute_path(word);
        if (word.empty() || word.starts_with('/') || (word == program && !contains(word, "/")) ||
            !is_within(file, here) || is_within(folder_, file) || !path_exists(file))
          continue;
        files_.set(relative_path(file, here),
                   Json::object({{"from", relative_path(file, folder_)}}));
      }
    }
  }

  const std::string& folder_;
  Json steps_;
  Json programs_;
  Json files_;
  Json environment_;
  Json terminal_;
  std::map<std::string, std::string> settings_;
  std::set<std::string> snapshots_;
  std::vector<std::string> notes_;
  std::string clipboard_;
  std::string typed_;
  size_t sleeps_ = 0;
  int pauses_kept_ = 0;
  bool hidden_ = false;
  bool worth_keeping_ = false;
  bool paused_ = false;
};

}  // namespace

Result<ImportedTape> scenario_of_tape(const std::vector<TapeCommand>& commands,
                                      const std::string& folder) {
  TapeConverter converter(folder);
  for (const TapeCommand& command : commands) converter.add(command);
  return converter.finish();
}

}  // namespace retake::cli
