#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "pty/sequences/tokenizer.h"

namespace retake::pty {

/// What a program asked of its terminal beyond drawing text, in words. Queries are left out.
class Requests {
 public:
  /// For what a user notices each time.
  void add(std::string request);
  /// For what a program may repeat with each redraw.
  void add_once(std::string request);
  /// The same, where the order does not matter either.
  void add_mode(std::string_view name);

  void add_osc(std::string_view body);
  /// A sequence that retake's terminal does nothing for.
  void add_unknown(const Csi& csi);
  void add_unknown_escape(std::uint32_t command);
  void add_unknown_string(char kind, std::string_view body);

  std::vector<std::string> list() const;

 private:
  struct Request {
    std::string text;
    size_t times = 1;
  };
  std::vector<Request> in_order_;
  std::unordered_set<std::string> made_once_;
  std::set<std::string, std::less<>> modes_;
};

}  // namespace retake::pty
