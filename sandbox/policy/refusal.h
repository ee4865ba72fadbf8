#pragma once

#include <string_view>

#include "schemas/policy.h"

namespace retake::sandbox {

inline Failure refuse(const Policy& policy, std::string_view key, std::string_view why) {
  return fail(policy_refusal(policy, key, why));
}

}  // namespace retake::sandbox
