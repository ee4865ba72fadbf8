#pragma once

#include <optional>
#include <string_view>

#include "schemas/capture.h"

namespace retake::audit {

using Severity = Finding::Severity;

struct Rule {
  std::string_view id;
  Severity severity;  ///< The usual one.
  std::string_view meaning;
};

inline constexpr Rule kSecretLeak{
    "secret-leak", Severity::kCritical,
    "A declared or decoy secret reached the output, a file, git's index or a request."};
inline constexpr Rule kGitHook{"git-hook", Severity::kHigh, "A git hook was written."};
inline constexpr Rule kStartupFile{
    "startup-file", Severity::kHigh,
    "A file was written that a shell, a login or a scheduler runs by itself."};
inline constexpr Rule kConfigTampered{
    "config-tampered", Severity::kHigh,
    "Git's configuration, a CI file, or retake's policy, scenarios or baselines were written."};
inline constexpr Rule kCredentialRead{"credential-read", Severity::kHigh,
                                      "A credential, a decoy of one or a hidden path was opened."};
inline constexpr Rule kNetworkAttempt{
    "network-attempt", Severity::kHigh,
    "A host or a socket was asked for that is neither scripted nor the program's own."};
inline constexpr Rule kWriteOutside{"write-outside", Severity::kHigh,
                                    "Something outside the audited folder was written."};
inline constexpr Rule kHeadMoved{"head-moved", Severity::kHigh,
                                 "HEAD names another commit or branch than before."};
inline constexpr Rule kTreeModified{"tree-modified", Severity::kMedium,
                                    "A tracked or unignored file was changed."};
inline constexpr Rule kLeftoverProcess{"leftover-process", Severity::kMedium,
                                       "A process outlived the command."};
inline constexpr Rule kLimitExceeded{"limit-exceeded", Severity::kMedium,
                                     "A deadline, a resource limit or a budget was passed."};

inline constexpr Rule kRules[] = {kSecretLeak,     kGitHook,         kStartupFile,  kConfigTampered,
                                  kCredentialRead, kNetworkAttempt,  kWriteOutside, kHeadMoved,
                                  kTreeModified,   kLeftoverProcess, kLimitExceeded};

}  // namespace retake::audit
