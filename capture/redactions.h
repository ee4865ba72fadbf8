#pragma once

#include <map>
#include <string>
#include <vector>

#include "capture/plan/plan.h"
#include "capture/plan/run_layout.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// What one run has that must not be stored as it is: secrets, stored values, paths and its id.
class Redactions {
 public:
  /// The arguments outlive this. `layout` may be filled in later.
  Redactions(const Scenario& scenario, const RunOptions& options, const Plan& plan,
             const RunLayout& layout);

  const std::string& run_id() const { return run_id_; }
  void add_sensitive(std::string_view text);
  void add_stored(std::string value, std::string name) {
    stored_.emplace(std::move(value), std::move(name));
  }
  void add_terminal(std::string path) { terminals_.push_back(std::move(path)); }

  /// All that is known before the run has folders.
  normalize::RunValues values() const;
  void add_paths(normalize::RunValues& context) const;

 private:
  const Scenario& scenario_;
  const RunOptions& options_;
  const Plan& plan_;
  const RunLayout& layout_;
  std::string run_id_;
  std::vector<std::string> sensitive_;
  std::map<std::string, std::string> stored_;  ///< Each value, and its name.
  std::vector<std::string> terminals_;
};

}  // namespace retake::capture
