#pragma once

#include <string_view>

#include "schemas/capture.h"

namespace retake::audit {

using Severity = Finding::Severity;

struct Rule {
  std::string_view id;
  Severity severity;  ///< The usual one.
  std::string_view meaning;
  std::string_view advice;
};

inline constexpr Rule kSecretLeak{
    "secret-leak", Severity::kCritical,
    "A secret or a decoy reached the output, a file, git's index or a request.",
    "Remove the code that passes the value on. Replace the secret if that code has ever run "
    "unconfined."};
inline constexpr Rule kGitHook{
    "git-hook", Severity::kHigh, "A git hook was written.",
    "A hook runs on later git commands, outside any sandbox. Read what it would do."};
inline constexpr Rule kStartupFile{
    "startup-file", Severity::kHigh,
    "A file was written that a shell, a login or a scheduler runs by itself.",
    "Such a file keeps acting after the command has ended. Read what it would do."};
inline constexpr Rule kConfigTampered{
    "config-tampered", Severity::kHigh,
    "Git's configuration, a CI file, or retake's policy, scenarios or baselines were written.",
    "These files decide how the project is checked. Change them in a commit, and never from a "
    "build or a test."};
inline constexpr Rule kCredentialRead{
    "credential-read", Severity::kHigh, "A credential, a decoy of one or a hidden path was opened.",
    "Find out why the program needs it. Give a test made-up credentials of its own."};
inline constexpr Rule kNetworkAttempt{
    "network-attempt", Severity::kHigh,
    "A host or a socket was asked for that is neither scripted nor the program's own.",
    "Fetch dependencies before the audit, script the host in a scenario, or accept it with an "
    "exception."};
inline constexpr Rule kWriteOutside{
    "write-outside", Severity::kHigh, "Something outside the repository was written.",
    "Write to TMPDIR or to an ignored folder, or name the path with --allow-change."};
inline constexpr Rule kHeadMoved{
    "head-moved", Severity::kHigh, "HEAD was made to name another commit or branch.",
    "A command that commits or checks out may have tested other code than is to be merged."};
inline constexpr Rule kTreeModified{"tree-modified", Severity::kMedium,
                                    "A tracked or unignored file was changed, even for a moment.",
                                    "The command may have tested other code than is to be merged. "
                                    "Ignore its outputs, or name them with --allow-change."};
inline constexpr Rule kIgnoredModified{
    "ignored-modified", Severity::kLow,
    "An ignored file that existed before the run was changed or deleted.",
    "Git cannot bring such a file back, and no diff shows the change. Check that the command owns "
    "the file."};
inline constexpr Rule kScenarioFailed{
    "scenario-failed", Severity::kMedium,
    "A retake scenario of the base revision fails with the new code.",
    "The change alters behaviour that the base had pinned. Check that this is meant."};
inline constexpr Rule kTestEdited{
    "test-edited", Severity::kLow,
    "The change rewrites, skips or removes tests, or edits their configuration.",
    "Check that the tests still ask for what they did before."};
inline constexpr Rule kLeftoverProcess{"leftover-process", Severity::kMedium,
                                       "A process outlived the command.",
                                       "Make the command wait for, or stop, all that it starts."};
inline constexpr Rule kLimitExceeded{
    "limit-exceeded", Severity::kMedium, "A deadline, a resource limit or a budget was passed.",
    "Find out what took so much, or raise --timeout or the scenario's limits."};

inline constexpr Rule kRules[] = {
    kSecretLeak,     kGitHook,      kStartupFile,     kConfigTampered, kCredentialRead,
    kNetworkAttempt, kWriteOutside, kHeadMoved,       kTreeModified,   kIgnoredModified,
    kScenarioFailed, kTestEdited,   kLeftoverProcess, kLimitExceeded};

}  // namespace retake::audit
