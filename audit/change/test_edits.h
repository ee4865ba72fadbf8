#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace retake::audit {

class Repository;
struct Difference;

/// What a change does to the tests in one file.
struct TestEdit {
  enum class Kind { kAdded, kExtended, kSkipped, kRewritten, kDeleted, kConfigured };
  std::string path;  ///< From the top of the repository.
  Kind kind = Kind::kAdded;

  /// Whether the tests may now ask for less.
  bool may_weaken() const { return kind >= Kind::kSkipped; }
};
/// "added", "extended", "skipped", "rewritten", "deleted" or "configured".
std::string_view name_of(TestEdit::Kind kind);

/// Nothing where the edit leaves the tests alone. A side is absent where the file is.
std::optional<TestEdit::Kind> judge_test_edit(std::string_view path,
                                              const std::optional<std::string>& before,
                                              const std::optional<std::string>& after);

Result<std::vector<TestEdit>> find_test_edits(Repository& repository,
                                              const std::vector<Difference>& differences);

}  // namespace retake::audit
