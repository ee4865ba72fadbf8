#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "cli/stored_files.h"
#include "schemas/problem.h"

// Data goes to standard output, and progress and errors to standard error.

namespace retake::cli {

/// Writes to standard output. A closed pipe or a full disk is an error.
Result<> print(std::string_view data);
/// True for "", "-" and "/dev/stdout".
bool means_standard_output(const std::string& path);
/// Replaces the file atomically, making its folder, or prints where `path` means standard output.
/// It replaces no stored file, but for one of the kind `own`.
Result<> write_output(const std::string& path, std::string_view data,
                      Stored own = Stored::kNothing);
/// Refuses, as bad input, a path that write_output could not write, before work is spent on it.
Result<> check_output_path(const std::string& path, Stored own = Stored::kNothing);

/// Whether writing one would replace, or mix with, the other.
bool is_same_output(const std::string& a, const std::string& b);

/// Writes to standard error as it is. A failure there has nowhere to be told.
void print_to_stderr(std::string_view text);
/// "retake: MESSAGE" on standard error, made safe for a terminal and a CI log.
void say(std::string_view message);
/// Shows each problem with its place on standard error, and returns their combined status.
Status say_problems(const std::vector<Problem>& problems);

/// Takes the value of --color.
void choose_color(std::string_view when);
bool use_color(int fd);
/// A terminal, and not a dumb one.
bool is_capable_terminal(int fd);

}  // namespace retake::cli
