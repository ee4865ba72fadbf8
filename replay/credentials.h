#pragma once

#include <set>
#include <string>
#include <string_view>

#include "replay/http/message.h"

namespace retake::replay {

/// The value of a header with any credential in it replaced: its scheme, the names of its cookies
/// and the placeholders of declared secrets stay.
std::string hide_credentials(std::string_view name, std::string_view value);

/// Undeclared secrets, known by the place where they were sent, so that they can be removed from
/// the other places where they turn up.
class Credentials {
 public:
  void learn(const Request& request);
  void learn(const NameValues& headers, std::string_view body);
  std::string remove(std::string text) const;

 private:
  struct LongestFirst {
    bool operator()(const std::string& a, const std::string& b) const {
      return a.size() != b.size() ? a.size() > b.size() : a < b;
    }
  };
  void learn_value(std::string_view value);
  void learn_form(std::string_view form);
  void learn_json(const Json& value);

  std::set<std::string, LongestFirst> values_;
};

}  // namespace retake::replay
