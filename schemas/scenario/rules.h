#pragma once

#include <string>
#include <string_view>

// The Shape::Rule of each kind of text in a scenario.

namespace retake::shape {

std::string base64_rule(std::string_view text);
std::string case_name_rule(std::string_view text);
std::string clock_rule(std::string_view text);
std::string color_rule(std::string_view text);
std::string command_rule(std::string_view text);
/// A name that can stand on PATH.
std::string command_name_rule(std::string_view text);
std::string file_path_rule(std::string_view text);
std::string header_value_rule(std::string_view text);
std::string host_rule(std::string_view text);
std::string host_name_rule(std::string_view text);
/// A method or the name of a header.
std::string http_token_rule(std::string_view text);
std::string key_rule(std::string_view text);
/// The name of a started program or of a stored value.
std::string label_rule(std::string_view text);
std::string mode_rule(std::string_view text);
/// A variable that a scenario may set or inherit.
std::string own_variable_rule(std::string_view text);
std::string pattern_rule(std::string_view text);
std::string url_path_rule(std::string_view text);
std::string user_name_rule(std::string_view text);

}  // namespace retake::shape
