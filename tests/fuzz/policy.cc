#include "schemas/policy.h"

#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  const Result<Policy> policy = read_policy(input, "/nowhere/policy.yaml");
  if (!policy) {
    require(policy.error().status == Status::kRefused, "a wrong policy refuses everything");
    return;
  }
  (void)check_host({&*policy}, "api.example.test", {"192.0.2.1", "2001:db8::1"});
  (void)check_tool({&*policy}, "read_file");
  (void)check_hours({&*policy}, 720);
}

}  // namespace retake::fuzz
