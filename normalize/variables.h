#pragma once

#include <map>
#include <string>

#include "normalize/normalizer.h"

namespace retake::normalize {

/// Adds the secrets that came from outside the scenario: each `inherited` variable whose name says
/// that it is one, the passwords inside the others, and what `environment` copies to such a name.
/// `values` has the declared secrets and the scenario's text already.
void add_secret_variables(const std::map<std::string, std::string>& inherited,
                          const std::map<std::string, std::string>& environment, RunValues& values);

/// The secrets of retake's own environment that `text` holds, by name. A shell puts them into the
/// command line that it gives retake.
std::map<std::string, std::string> own_secrets_in(std::string_view text);

}  // namespace retake::normalize
