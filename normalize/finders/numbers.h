#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "normalize/edits.h"

namespace retake::normalize {

struct RunValues;

/// Finds the run's pids and ports, and tells them from other numbers of the same value.
class Numbers {
 public:
  explicit Numbers(const RunValues& context);
  Edits find(std::string_view text) const;

 private:
  /// A run of digits.
  struct Number {
    size_t begin = 0;
    int value = 0;  ///< Negative where there are too many digits.
    unsigned char size = 0;
    bool suspect = false;  ///< It may be a pid or a port.
  };

  static std::vector<Number> numbers_in(std::string_view text);
  bool has_suspect(std::string_view text) const;
  bool is_pid(int value) const;
  bool is_ours(int value) const;
  bool is_near_ours(int value) const;
  bool is_fraction(std::string_view text, const Number& number) const;
  bool is_suspect(std::string_view text, const Number& number) const;
  void clear_counting_runs(std::vector<Number>& numbers, size_t stride) const;
  void clear_shuffled_run(std::vector<Number>& numbers) const;

  int first_pid_ = 0;
  int last_pid_ = 0;
  bool pids_are_exact_ = false;
  std::set<int> pids_;
  std::set<int> ports_;
  std::set<int> written_;  ///< Those that the scenario's own text holds.
  int lowest_ = 0;
  int highest_ = 0;
};

}  // namespace retake::normalize
