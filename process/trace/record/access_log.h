#pragma once

#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "process/trace/tracer.h"
#include "schemas/capture.h"

namespace retake::process::trace {

/// Where accesses are kept: those for the baseline, and all with their processes for the evidence.
class AccessLog final : public Observer {
 public:
  struct Witnessed {
    Access access;
    SharedCommand command;
  };
  struct Order {
    bool operator()(const Access& a, const Access& b) const;
  };
  /// Bounds the memory that each collection of accesses or paths may take.
  static constexpr size_t kCeiling = 1'000'000;

  AccessLog(Tracer& tracer, bool keeps_evidence);

  bool records(const TracedThread& thread) const { return thread.process->recorded && !frozen_; }
  void freeze() { frozen_ = true; }
  bool keeps_evidence() const { return keeps_evidence_; }
  void list(Access access);
  void witness(const TracedThread& thread, const Access& access);
  void on_refusal(const Call& call) override;

  const std::set<Access, Order>& listed() const { return listed_; }
  /// In order of first sight.
  const std::vector<Witnessed>& witnessed() const { return witnessed_; }
  bool listed_overflowed() const { return listed_overflowed_; }
  bool witnessed_overflowed() const { return witnessed_overflowed_; }

 private:
  bool keeps_evidence_;
  bool frozen_ = false;
  std::set<Access, Order> listed_;
  std::vector<Witnessed> witnessed_;
  std::unordered_set<std::string> witnessed_keys_;
  bool listed_overflowed_ = false;
  bool witnessed_overflowed_ = false;
};

/// Whether a call's result says that it was not allowed, rather than that it made no sense.
bool is_refusal(std::int64_t result);

}  // namespace retake::process::trace
