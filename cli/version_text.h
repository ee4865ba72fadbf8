#pragma once

#include <string>

namespace retake::cli {

std::string version_text();

}  // namespace retake::cli
