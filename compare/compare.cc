#include "compare/compare.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/text.h"
#include "compare/alignment.h"
#include "compare/differ.h"
#include "compare/files.h"
#include "compare/rea_view.h"
#include "schemas/excerpt.h"
#include "schemas/joined_lines.h"
#include "schemas/line_order.h"
#include "schemas/names.h"

namespace retake::compare {
namespace {

bool lists(const std::vector<Dimension>& dimensions, Dimension dimension) {
  return std::find(dimensions.begin(), dimensions.end(), dimension) != dimensions.end();
}

bool is_truncated(const Capture& capture, Dimension dimension) {
  return std::any_of(capture.truncations.begin(), capture.truncations.end(),
                     [&](const Truncation& one) { return one.dimension == dimension; });
}

/// Nothing for a doubt about the whole run, such as an inexact clock.
std::optional<Dimension> dimension_in_doubt(const Unobserved& unknown) {
  if (unknown.scope == "cleanup") return Dimension::kProcess;
  if (unknown.scope == "network") return Dimension::kProtocol;
  return dimension_named(unknown.scope);
}

bool may_lack_accesses(const Capture& capture) {
  return std::any_of(
      capture.residual_unknowns.begin(), capture.residual_unknowns.end(),
      [](const Unobserved& gap) { return dimension_in_doubt(gap) == Dimension::kAccess; });
}

/// Those of `own`, but for the ones that `other` may have missed.
std::vector<Access> comparable_accesses(const Capture& own, const Capture& other) {
  std::vector<Access> accesses = own.accesses;
  if (!may_lack_accesses(other)) return accesses;
  std::erase_if(accesses, [&](const Access& access) {
    return std::find(other.accesses.begin(), other.accesses.end(), access) == other.accesses.end();
  });
  return accesses;
}

/// A step failed, or a deadline passed, where the expected run went on.
bool ended_early(const Exit& expected, const Exit& actual) {
  using enum ExitReason;
  return actual.reason != expected.reason &&
         (actual.reason == kStepFailed || actual.reason == kTimeout ||
          actual.reason == kIdleTimeout);
}

bool changes_omitted_text(const Difference& difference) {
  const auto is_changed_omission = [](const DiffLine& line) {
    return line.kind != DiffLine::Kind::kSame && is_omission(line.line.text);
  };
  return difference.dimension == Dimension::kTerminal &&
         std::any_of(difference.hunks.begin(), difference.hunks.end(), [&](const Hunk& hunk) {
           return std::any_of(hunk.lines.begin(), hunk.lines.end(), is_changed_omission);
         });
}

/// The screen that a run ends with, which no step names.
bool is_final(const Screen& screen) { return screen.name == "final"; }

size_t likeness_of_screens(const Screen& a, const Screen& b) {
  if (is_final(a) || is_final(b)) return 0;
  return a.lines == b.lines ? kSameResult : likeness_of_texts(a.name, b.name);
}

size_t likeness_of_commands(const CommandCapture& a, const CommandCapture& b) {
  const bool alike = a.streams == b.streams && a.terminal == b.terminal && a.exit == b.exit &&
                     a.filesystem_effects == b.filesystem_effects;
  return (alike ? kSameResult : 0) + likeness_of_texts(a.command, b.command);
}

Json outcome_text(const Exit& exit) {
  if (exit.code) return format("exit {}", *exit.code);
  return exit.signal ? signal_name(*exit.signal) : std::string(retake::name_of(exit.reason));
}

template <typename T>
const T& or_empty(const T* value) {
  static const T kEmpty;
  return value != nullptr ? *value : kEmpty;
}

template <typename T>
const T& or_empty(const std::optional<T>& value) {
  return or_empty(value ? &*value : nullptr);
}

/// How the target itself ended is the exit dimension's to report.
void leave_out_exit(ProcessNode& left, const Exit& left_exit, ProcessNode& right,
                    const Exit& right_exit) {
  if (left.code != left_exit.code || left.signal != left_exit.signal) return;
  if (right.code != right_exit.code || right.signal != right_exit.signal) return;
  left.code = left.signal = right.code = right.signal = std::nullopt;
}

/// Where the transcripts differ, text that only one of them has is theirs to report.
Listing stderr_also_shown(const TerminalCapture& own, const TerminalCapture& other) {
  constexpr size_t kMostSearched = 1000;
  const auto same_text = [](const Line& a, const Line& b) { return a.text == b.text; };
  if (std::equal(own.transcript.begin(), own.transcript.end(), other.transcript.begin(),
                 other.transcript.end(), same_text))
    return own.from_stderr;
  Listing shared;
  if (std::max(own.from_stderr.size(), other.from_stderr.size()) > kMostSearched) return shared;
  const std::array texts{join_lines(own.transcript).text, join_lines(other.transcript).text};
  for (const std::string& stretch : own.from_stderr) {
    if (contains(texts[0], stretch) != contains(texts[1], stretch)) continue;
    if (std::find(shared.begin(), shared.end(), stretch) == shared.end()) shared.push_back(stretch);
  }
  return shared;
}

class Comparer {
 public:
  Comparer(const Capture& expected, const Capture& actual, const Ignored& ignored)
      : expected_(expected), actual_(actual), ignored_(ignored) {}

  Comparison run() {
    for (const Dimension dimension : kDimensions) {
      Verdict& verdict = result_.dimensions[static_cast<size_t>(dimension)];
      if (lists(ignored_.dimensions, dimension)) {
        result_.ignored.push_back(dimension);
        verdict = Verdict::kUnknown;
      } else {
        verdict = judge(dimension);
        raise(verdict);
      }
    }
    if (note_doubts(std::nullopt)) raise(Verdict::kUnknown);
    // The bucket is for the times in the evidence, and a baseline does not hold it.
    Normalization settings = expected_.normalization;
    settings.time_bucket_ms = actual_.normalization.time_bucket_ms;
    if (!result_.differences.empty() && settings != actual_.normalization) {
      note("the two captures were normalized with different settings");
    }
    if (std::any_of(result_.differences.begin(), result_.differences.end(), changes_omitted_text))
      note(
          "of output over 1 MB a baseline keeps an excerpt and digests; `retake run` gives all of "
          "it");
    return std::move(result_);
  }

 private:
  void note(std::string text) {
    std::vector<std::string>& notes = result_.limitations;
    if (std::find(notes.begin(), notes.end(), text) == notes.end())
      notes.push_back(std::move(text));
  }

  void raise(Verdict verdict) {
    if (verdict == Verdict::kUnchanged) return;
    verdict = std::max(verdict, Verdict::kChanged);
    if (result_.verdict == Verdict::kUnchanged || verdict < result_.verdict)
      result_.verdict = verdict;
  }

  bool note_doubts(std::optional<Dimension> dimension) {
    bool any = false;
    for (const Capture* capture : {&expected_, &actual_}) {
      for (const Unobserved& unknown : capture->residual_unknowns) {
        if (dimension_in_doubt(unknown) != dimension) continue;
        note(format("{} is unknown: {}", unknown.scope, unknown.reason));
        any = true;
      }
      for (const Truncation& truncation : capture->truncations) {
        if (truncation.dimension != dimension) continue;
        note(format("{} is truncated: {} was passed", retake::name_of(truncation.dimension),
                    limit_in_words(truncation.limit)));
      }
    }
    const bool needs_trace = dimension == Dimension::kProcess || dimension == Dimension::kAccess;
    if (needs_trace && traced_once()) {
      note("process and access are unknown: only one of the runs had `observe: trace`");
      any = true;
    } else if (dimension == Dimension::kAccess && sampled_once() && both_record(2)) {
      note("access is unknown: only one of the runs had `observe: sample`");
      any = true;
    }
    return any;
  }

  bool traced_once() const {
    return expected_.processes.tree.has_value() != actual_.processes.tree.has_value();
  }

  bool sampled_once() const {
    return (expected_.observe == Observe::kSample) != (actual_.observe == Observe::kSample);
  }

  Verdict judge(Dimension dimension) {
    const TruncatedSides cut{is_truncated(expected_, dimension), is_truncated(actual_, dimension)};
    Differ differ =
        Differ(dimension, cut, result_.differences)
            .reached(ended_early(expected_.exit, actual_.exit) ? Reach::kStart : Reach::kAll);
    const size_t first = differ.count();
    add_differences(dimension, differ);
    const bool in_doubt = note_doubts(dimension);
    if (differ.count() > first) {
      const Verdict verdict = result_.differences[first].verdict;
      const bool alike = std::all_of(result_.differences.begin() + first, result_.differences.end(),
                                     [&](const Difference& one) { return one.verdict == verdict; });
      return alike ? verdict : Verdict::kChanged;
    }
    if (cut.any()) return Verdict::kTruncated;
    return in_doubt ? Verdict::kUnknown : Verdict::kUnchanged;
  }

  bool unordered(Dimension dimension) const {
    return lists(expected_.normalization.unordered, dimension) ||
           lists(actual_.normalization.unordered, dimension);
  }

  void add_differences(Dimension dimension, Differ& differ) const {
    if (dimension == Dimension::kTerminal) compare_output(differ);
    if (dimension == Dimension::kExit) compare_exits(differ);
    if (dimension == Dimension::kFilesystem) compare_files(differ);
    if (dimension == Dimension::kProcess) compare_processes(differ.at_end());
    if (dimension == Dimension::kAccess && (traced_once() || sampled_once())) return;
    if (dimension == Dimension::kAccess &&
        (may_lack_accesses(expected_) || may_lack_accesses(actual_))) {
      return differ.at_end().records("accesses", comparable_accesses(expected_, actual_),
                                     comparable_accesses(actual_, expected_), true);
    }
    for_each_record_list([&](const auto& row) {
      if (row.dimension != dimension || !both_record(row.first_version)) return;
      const bool sorted = row.sorted || unordered(dimension);
      const Differ of_list = row.limited ? differ : differ.uncut();
      Differ(sorted ? of_list.at_end() : of_list)
          .records(row.place, expected_.*row.member, actual_.*row.member, sorted);
    });
  }

  bool both_record(int first_version) const {
    return std::min(expected_.version, actual_.version) >= first_version;
  }

  /// Calls `visit(differ, name, expected, actual)` for each started program that either side has.
  template <typename Visit>
  void pair_programs(const Differ& differ, Visit visit) const {
    for (const auto& [left, right] :
         pair_by_key(expected_.programs, actual_.programs, &ProgramCapture::name)) {
      visit(right != nullptr ? differ : differ.at_end(),
            "program " + (right != nullptr ? right : left)->name, left, right);
    }
  }

  /// The same for each shell line. One that was edited is paired with what it was.
  template <typename Visit>
  void pair_commands(const Differ& differ, Visit visit) const {
    size_t number = 1;
    for (const auto& [left, right] : pair_by_key(expected_.commands, actual_.commands,
                                                 &CommandCapture::command, likeness_of_commands)) {
      const bool ended = right != nullptr && right->exit.reason == ExitReason::kExited;
      visit(ended              ? differ.reached(Reach::kAll)
            : right != nullptr ? differ
                               : differ.at_end(),
            format("command {} `{}`", number, (right != nullptr ? right : left)->command), left,
            right);
      number += right != nullptr ? 1 : 0;
    }
  }

  void compare_screen(const Differ& differ, const std::string& prefix, const Screen* left,
                      const Screen* right) const {
    const std::string place =
        format("{}screen {}", prefix, (right != nullptr ? right : left)->name);
    Differ of_screen = right == nullptr || is_final(*right) ? differ.at_end() : differ;
    if (left != nullptr && right != nullptr)
      of_screen.value(place + ", name", left->name, right->name);
    of_screen.screen(place, left, right, !ignored_.styles);
  }

  void compare_terminals(Differ& differ, const std::string& prefix, const TerminalCapture& left,
                         const TerminalCapture& right) const {
    differ.lines(prefix + "transcript", left.transcript, right.transcript, !ignored_.styles);
    // Nothing says whether a screen was kept before the output was cut, or after.
    if (differ.cut().any()) return;
    for (const auto& [a, b] :
         pair_by_key(left.screens, right.screens, &Screen::name, likeness_of_screens)) {
      compare_screen(differ, prefix, a, b);
    }
    differ.at_end().listing(prefix + "state", left.state, right.state);
    if (!both_record(2)) return;
    if (!ignored_.step_screens && !has_unordered_lines(actual_.normalization))
      compare_step_screens(differ, prefix, left.steps, right.steps);
    if (!ignored_.erased)
      differ.lines(prefix + "erased", left.erased, right.erased, !ignored_.styles);
    differ.at_end().listing(prefix + "as written", left.written, right.written);
    differ.at_end().listing(prefix + "requests", left.requests, right.requests);
    if (left.from_stderr != right.from_stderr && both_tell_stderr_apart()) {
      differ.at_end().listing(prefix + "text from stderr", stderr_also_shown(left, right),
                              stderr_also_shown(right, left));
    }
  }

  /// That takes the tracer, so it goes with the accesses.
  bool both_tell_stderr_apart() const {
    return !lists(ignored_.dimensions, Dimension::kAccess) && !sampled_once() &&
           !may_lack_accesses(expected_) && !may_lack_accesses(actual_);
  }

  /// A screen is kept where it changed, so a side that lacks one still showed the one before.
  void compare_step_screens(const Differ& differ, const std::string& prefix,
                            const std::vector<Screen>& left,
                            const std::vector<Screen>& right) const {
    if (left == right) return;
    Screen blank{.size = (right.empty() ? left : right).front().size};
    blank.lines.resize(blank.size.rows);
    std::array<const Screen*, 2> shown{&blank, &blank};
    for (const auto& [a, b] : pair_by_key(left, right, &Screen::name, likeness_of_screens)) {
      if (a != nullptr) shown[0] = a;
      if (b != nullptr) shown[1] = b;
      Differ of_step = b != nullptr ? differ.reached(Reach::kAll) : differ.at_end();
      // The same screen after another step may be an answer that came late.
      if (a != nullptr && b != nullptr && a->lines == b->lines)
        of_step.value(prefix + "a screen came after", a->name, b->name);
      of_step.screen(format("{}screen after {}", prefix, (b != nullptr ? b : a)->name), shown[0],
                     shown[1], !ignored_.styles);
    }
  }

  static void compare_streams(Differ& differ, const std::string& prefix, const Streams& left,
                              const Streams& right) {
    differ.text(prefix + "stdout", left.out, right.out);
    differ.text(prefix + "stderr", left.err, right.err);
  }

  void compare_output(Differ& all) const {
    const size_t first = all.count();
    compare_terminals(all, "", or_empty(expected_.terminal), or_empty(actual_.terminal));
    compare_streams(all, "", or_empty(expected_.streams), or_empty(actual_.streams));
    pair_programs(all, [&](Differ differ, const std::string& name, auto* left, auto* right) {
      compare_terminals(differ, name + ": ", or_empty(or_empty(left).terminal),
                        or_empty(or_empty(right).terminal));
      compare_streams(differ, name + ": ", or_empty(or_empty(left).streams),
                      or_empty(or_empty(right).streams));
    });
    pair_commands(all, [&](Differ differ, const std::string& name, auto* left, auto* right) {
      if (left != nullptr && right != nullptr)
        differ.value(name + " was edited", left->command, right->command);
      compare_terminals(differ, name + ": ", or_empty(or_empty(left).terminal),
                        or_empty(or_empty(right).terminal));
      compare_streams(differ, name + ": ", or_empty(left).streams, or_empty(right).streams);
    });
    all.set_verdicts(first, Verdict::kChanged);
  }

  /// Where a failure ended the run, only a status that a program chose says something new.
  static void compare_exit(const Differ& differ, const std::string& prefix, const Exit& left,
                           const Exit& right, bool has_own_status = true) {
    const bool was_stopped = right.reason == ExitReason::kStepFailed;
    const bool has_status =
        right.code || (right.signal && (was_stopped || right.reason == ExitReason::kExited));
    Differ of_status = has_own_status && has_status ? differ : differ.at_end();
    of_status.field(prefix + "code", left.code, right.code);
    of_status.field(prefix + "signal", left.signal, right.signal);
    Differ of_reason = was_stopped ? differ.at_end() : differ;
    of_reason.field(prefix + "reason", retake::name_of(left.reason), retake::name_of(right.reason));
    of_reason.field(prefix + "limit", left.limit, right.limit);
  }

  void compare_exits(const Differ& all) const {
    const auto compare_pair = [&](Differ differ, const std::string& name, auto* left, auto* right) {
      if (left != nullptr && right != nullptr)
        return compare_exit(differ, name + ": ", left->exit, right->exit);
      const auto outcome = [](auto* side) {
        return side != nullptr ? outcome_text(side->exit) : Json();
      };
      differ.value(name, outcome(left), outcome(right));
    };
    pair_programs(all, compare_pair);
    pair_commands(all, compare_pair);
    compare_exit(all, "", expected_.exit, actual_.exit, actual_.terminal || actual_.streams);
  }

  void compare_files(const Differ& all) const {
    const std::array blind{UnobservedPaths(expected_), UnobservedPaths(actual_)};
    pair_commands(all, [&](const Differ& differ, const std::string& name, auto* left, auto* right) {
      Differ of_files = differ.at_end();
      compare_effects(of_files, name + ": ", or_empty(left).filesystem_effects,
                      or_empty(right).filesystem_effects, blind);
    });
    const auto likeness = [](const Checkpoint& a, const Checkpoint& b) {
      return likeness_of_texts(a.name, b.name);
    };
    for (const auto& [left, right] : pair_by_key<Checkpoint>(
             expected_.checkpoints, actual_.checkpoints, &Checkpoint::name, likeness)) {
      const auto name = [](const Checkpoint* one) { return one ? Json(one->name) : Json(); };
      const std::string place = "checkpoint " + (right != nullptr ? right : left)->name;
      Differ differ = right != nullptr ? all.reached(Reach::kAll) : all.at_end();
      differ.value(place, name(left), name(right));
      compare_effects(differ, place + ": ", or_empty(left).filesystem_effects,
                      or_empty(right).filesystem_effects, blind);
    }
    Differ differ = all.at_end();
    compare_effects(differ, "", expected_.filesystem_effects, actual_.filesystem_effects, blind);
  }

  void compare_processes(Differ differ) const {
    const Processes& left = expected_.processes;
    const Processes& right = actual_.processes;
    if (left.tree && right.tree && *left.tree != *right.tree && !differ.cut().any()) {
      const bool sorted = unordered(Dimension::kProcess);
      std::array trees{*left.tree, *right.tree};
      leave_out_exit(trees[0], expected_.exit, trees[1], actual_.exit);
      const size_t lines = std::min({expected_.commands.size(), actual_.commands.size(),
                                     trees[0].children.size(), trees[1].children.size()});
      for (size_t i = 0; i < lines; ++i) {
        leave_out_exit(trees[0].children[i], expected_.commands[i].exit, trees[1].children[i],
                       actual_.commands[i].exit);
      }
      differ.listing("tree", listing_of(trees[0], sorted), listing_of(trees[1], sorted));
    }
    differ.uncut().records("leftovers", left.leftovers, right.leftovers, true);
    differ.uncut().records("services", left.services, right.services);
  }

  const Capture& expected_;
  const Capture& actual_;
  const Ignored& ignored_;
  Comparison result_;
};

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"unchanged", "added",     "removed",
                                         "changed",   "truncated", "unknown"};
  return kNames[static_cast<size_t>(verdict)];
}

Status Comparison::status() const {
  if (verdict == Verdict::kUnchanged) return Status::kPassed;
  return verdict <= Verdict::kChanged ? Status::kFailed : Status::kInconclusive;
}

Comparison compare(const Capture& expected, const Capture& actual, const Ignored& ignored) {
  // A whole capture is held against a baseline as a baseline would store it.
  if (std::min(expected.version, actual.version) > 1 &&
      has_bulky_output(expected) != has_bulky_output(actual)) {
    std::array sides{expected, actual};
    for (Capture& side : sides) excerpt_bulky_output(side);
    return compare(sides[0], sides[1], ignored);
  }
  if (!expected.from_rea_v2 && !actual.from_rea_v2) {
    if (!has_unordered_lines(expected.normalization) &&
        !has_unordered_lines(actual.normalization)) {
      return Comparer(expected, actual, ignored).run();
    }
    const bool cut =
        is_truncated(expected, Dimension::kTerminal) || is_truncated(actual, Dimension::kTerminal);
    std::array sides{expected, actual};
    for (Capture& side : sides) (cut ? drop_output_lines : sort_output_lines)(side);
    return Comparer(sides[0], sides[1], ignored).run();
  }
  auto [left, right] = reduce_to_rea_v2(expected, actual);
  right.normalization = left.normalization;
  Comparison comparison = Comparer(left, right, ignored).run();
  comparison.limitations.emplace_back(
      "only what REA version 2 holds was compared: no screens, headers, queries, request bodies, "
      "shim calls or accesses");
  return comparison;
}

}  // namespace retake::compare
