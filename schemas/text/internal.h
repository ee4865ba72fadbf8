#pragma once

#include <optional>
#include <string>

#include "schemas/document/checker.h"
#include "schemas/scenario.h"
#include "schemas/text_test.h"

namespace retake {

/// Each fills in a test that has its `lines`.
Result<> find_cram_commands(TextTest& test);
Result<> find_page_commands(const std::string& path, TextTest& test);

/// The scenario keys of the front matter. It is the first source that `checker` gets.
std::optional<Json> keys_of_text_test(Checker& checker, const std::string& path,
                                      const TextTest& test);
/// Adds the target to the merged keys, and all else that the format needs.
void lower_text_test(const TextTest& test, const Scenario::Origin& origin, Json& document);

}  // namespace retake
