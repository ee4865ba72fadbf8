#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace retake {

struct Scenario;

/// The `{{...}}` values of a scenario. One that is not known stays as it was written.
struct Variables {
  using Table = std::map<std::string, std::string>;
  Table values;       ///< `{{NAME}}`: "workspace", "http_url", ...
  Table environment;  ///< `{{env.NAME}}`
  Table stored;       ///< `{{stored.NAME}}`

  /// Also turns `{{{{` into `{{`.
  std::string expand(std::string_view text) const;
  /// For text that is expanded again once the rest is known.
  std::string expand_known(std::string_view text) const;
  /// Sets variables whose values may name each other, in any order. One that names itself gets the
  /// value that it had before. `is_final` chooses `expand` over `expand_known`.
  void set_environment(Table written, bool is_final);
};

/// As `expand`, with each stored value quoted so that it matches itself.
std::string expand_in_regex(const Variables& variables, std::string_view pattern);

/// The names in the text that start with `prefix`, such as "stored.", without it.
std::vector<std::string> names_in(std::string_view text, std::string_view prefix);

/// What is known on the host before a run: the scenario's folders, and its variables over those
/// that it inherits.
Variables host_variables(const Scenario& scenario, Variables::Table inherited = {});

}  // namespace retake
