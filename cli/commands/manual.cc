#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"

namespace retake::cli {
namespace {

constexpr std::string_view kManualIntroduction =
    "retake runs a program in a real terminal or through pipes, in a fresh workspace with a "
    "scripted network, and captures what it does: the screen, the exit status, files, requests and "
    "processes. A scenario, NAME.retake.yaml, says what to run and what to type. Its baseline, "
    "NAME.baseline.json, holds the capture that is expected, and is the same byte for byte for the "
    "same behaviour.";

constexpr std::string_view kManualEnding = R"roff(.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off, unless \-\-color says otherwise.
.TP
.B RETAKE_POLICY
The policy file, where \-\-policy is not given.
.SH FILES
.TP
.I retake.yaml
The nearest one above a scenario gives its defaults.
.TP
.I .retake/
The captures of the scenarios that did not pass when last run from this folder.
.TP
.IR ~/.config/retake/policy.yaml ", " /etc/retake/policy.yaml
The user's policy, and the one that always applies.
.SH EXAMPLES
.EX
retake record \-o edit.retake.yaml \-\- vim notes.txt
retake test
retake review
.EE
.SH SEE ALSO
The full manual is installed in
.IR share/doc/retake/docs ,
and the JSON Schemas in
.IR share/retake/schemas .
)roff";

std::string roff_text(std::string_view text) {
  const std::string escaped = replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
  return text.starts_with('.') || text.starts_with('\'') ? "\\&" + escaped : escaped;
}

std::string roff_command(const CommandEntry& entry) {
  const Command command = describe_fully(entry);
  std::string out = format(".SS \"{}\"\n", roff_text(usage_line(entry, command)));
  for (const auto paragraph : help_paragraphs(entry, command)) {
    out += format(".PP\n{}\n", roff_text(paragraph));
  }
  for (const Flag& flag : command.flags) {
    out +=
        format(".TP\n{}\\fB{}\\fR{}\n{}.\n",
               flag.letter != 0 ? format("\\fB\\-{}\\fR, ", flag.letter) : "", roff_text(flag.name),
               flag.value.empty() ? "" : format(" \\fI{}\\fR", roff_text(flag.value)),
               roff_text(flag_explanation(flag)));
  }
  return out;
}

Result<Status> manual_command(const Arguments& /*arguments*/) {
  std::string out = format(".TH RETAKE 1 \"\" \"retake {}\" \"User Commands\"\n.ad l\n", kVersion);
  out += format(".SH NAME\nretake \\- {}\n", kTagline);
  out += ".SH SYNOPSIS\n.B retake\n.I COMMAND\n.RI [ FLAGS \"] ...\"\n";
  out += format(".SH DESCRIPTION\n{}\n.SH COMMANDS\n", roff_text(kManualIntroduction));
  for (const auto* entry : all_commands()) out += roff_command(*entry);
  out += ".SH EXIT STATUS\n";
  int status = 0;
  for (const auto meaning : kStatusMeanings) {
    out += format(".TP\n.B {}\n{}\n", status++, roff_text(meaning));
  }
  RETAKE_TRY(print(out.append(kManualEnding)));
  return Status::kPassed;
}

Command describe_manual() {
  return {.description = "Prints the man page. To read it: retake manual | man -l -",
          .run = manual_command};
}

const CommandEntry kManualEntry("manual", "Print the man page", describe_manual);

}  // namespace
}  // namespace retake::cli
