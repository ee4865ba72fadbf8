#include "capture/tracing.h"

namespace retake::capture {

struct Tracing::State {};

Result<std::unique_ptr<Tracing>> Tracing::create(const Scenario& scenario, const RunOptions&, Loop&,
                                                 Clock&) {
  if (!scenario.trace && !scenario.clock && !scenario.random_seed) return nullptr;
  return fail(Status::kBadInput, "this build has no tracer: remove observe, clock and random_seed");
}

Tracing::Tracing(std::unique_ptr<State> state) : state_(std::move(state)) {}
Tracing::~Tracing() = default;

void Tracing::add_needs(Confinement::Needs&) const {}
Result<> Tracing::attach(process::Keeper&, const Confinement&, Surroundings&,
                         const std::vector<std::string>&) {
  return {};
}
void Tracing::expect_target() {}
bool Tracing::poll() { return false; }
std::uint64_t Tracing::activity() const { return 0; }
bool Tracing::is_job_stopped(pid_t) const { return false; }
std::optional<Problem> Tracing::fault() const { return std::nullopt; }
Clock* Tracing::virtual_clock() { return nullptr; }
std::optional<Nanos> Tracing::next_deadline() const { return std::nullopt; }
void Tracing::fire_next_deadline() {}
void Tracing::note_forced_jump() {}
void Tracing::stop_recording() {}
void Tracing::finish(const normalize::Normalizer&, Capture&) {}

}  // namespace retake::capture
