#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/os/fd.h"
#include "schemas/policy.h"

namespace retake::sandbox {

/// The `audit_log` files of the policies, as one run writes to them.
class AuditLog {
 public:
  AuditLog() = default;
  /// A log that cannot be opened is a refusal.
  static Result<AuditLog> open(const std::vector<const Policy*>& policies, std::string scenario);

  bool empty() const { return files_.empty(); }
  /// Appends one line with the time, the run, the scenario, `event` and the members of `details`.
  Result<> write(std::string_view event, const Json& details) const;

 private:
  struct File {
    const Policy* policy = nullptr;
    Fd descriptor;
  };
  std::vector<File> files_;
  std::string run_;
  std::string scenario_;
};

}  // namespace retake::sandbox
