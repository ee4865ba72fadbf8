#include "normalize/finders/numbers.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/decoding.h"
#include "normalize/normalizer.h"

namespace retake::normalize {
namespace {

constexpr int kHighestPid = 4'194'304;
/// Where the numbers of a range that wrapped round start again. Lower ones are too common in text.
constexpr int kLowestWrappedPid = 10'000;
constexpr size_t kMostDigits = 9;
/// A counter is followed through lines that hold up to this many numbers each.
constexpr size_t kWidestStride = 6;
constexpr int kLargestStep = 1024;
/// So many neighbours that are not ours show that a number is an item of a list.
constexpr int kWitnesses = 8;

int value_of_digits(std::string_view digits) {
  if (digits.size() > kMostDigits) return -1;
  int value = 0;
  for (const char digit : digits) value = value * 10 + (digit - '0');
  return value;
}

/// The word before `at`, in lower case: "pid" for `"PID": `.
std::string label_before(std::string_view text, size_t at) {
  const size_t end = skip_back_while(
      text, at, [](char c) { return c == ' ' || c == '=' || c == ':' || c == '"'; });
  const size_t begin = skip_back_while(text, end, is_letter);
  return to_lower(text.substr(begin, end - begin));
}

bool follows_host(std::string_view text, size_t at) {
  const std::string_view before = text.substr(0, at);
  return before.ends_with("127.0.0.1:") || before.ends_with("localhost:") ||
         before.ends_with("[::1]:");
}

/// Whether the digits are part of a hash, an address or an id, or carry a unit.
bool is_inside_word(std::string_view text, size_t begin, size_t end) {
  if (is_letter(byte_at(text, end))) return true;
  size_t start = begin;
  while (is_alphanumeric(byte_at(text, start - 1)) && !follows_escape(text, start)) --start;
  const std::string_view prefix = text.substr(start, begin - start);
  return !prefix.empty() && (std::any_of(prefix.begin(), prefix.end(), is_digit) ||
                             std::all_of(prefix.begin(), prefix.end(), is_hex));
}

bool is_quantity(std::string_view text, size_t begin, size_t end) {
  constexpr std::string_view kLabels[] = {"count", "size", "total", "length", "bytes", "line"};
  constexpr std::string_view kUnits[] = {"bytes", "lines", "rows", "items", "files", "ms", "kB"};
  const size_t unit = byte_at(text, end) == ' ' ? end + 1 : end;
  const std::string_view after = text.substr(unit, skip_while(text, unit, is_letter) - unit);
  return std::count(std::begin(kLabels), std::end(kLabels), label_before(text, begin)) > 0 ||
         std::count(std::begin(kUnits), std::end(kUnits), after) > 0;
}

}  // namespace

Numbers::Numbers(const RunValues& context) : pids_are_exact_(context.pids_are_exact) {
  if (context.settings.ports) ports_ = context.ports;
  if (context.settings.pids) {
    pids_ = context.pids;
    first_pid_ = context.last_pid > 0 ? context.first_pid : 0;
    last_pid_ = first_pid_ > 0 ? context.last_pid : 0;
  }
  std::set<int> bounds = pids_;
  bounds.insert(ports_.begin(), ports_.end());
  if (first_pid_ > last_pid_) bounds.insert({first_pid_, kLowestWrappedPid, kHighestPid});
  if (first_pid_ > 0 && first_pid_ <= last_pid_) bounds.insert({first_pid_, last_pid_});
  bounds.erase(bounds.begin(), bounds.upper_bound(0));
  if (bounds.empty()) return;
  lowest_ = *bounds.begin();
  highest_ = *bounds.rbegin();
  for (const Number& number : numbers_in(context.scenario_text)) {
    if (is_ours(number.value)) written_.insert(number.value);
  }
}

std::vector<Numbers::Number> Numbers::numbers_in(std::string_view text) {
  std::vector<Number> numbers;
  const char* const bytes = text.data();
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_digit(bytes[at])) continue;
    const size_t size = skip_while(text, at, is_digit) - at;
    numbers.push_back({at, value_of_digits({bytes + at, size}),
                       static_cast<unsigned char>(std::min(size, kMostDigits + 1))});
    at += size;
  }
  return numbers;
}

bool Numbers::has_suspect(std::string_view text) const {
  // No number of ours fits between two of the bytes that are looked at.
  const size_t step = std::to_string(lowest_).size();
  for (size_t at = step - 1; at < text.size(); at += step) {
    if (!is_digit(text[at])) continue;
    const size_t begin = skip_back_while(text, at, is_digit);
    at = skip_while(text, at, is_digit);
    if (at - begin >= step && is_ours(value_of_digits(text.substr(begin, at - begin)))) return true;
  }
  return false;
}

bool Numbers::is_pid(int value) const {
  const bool in_range =
      first_pid_ <= last_pid_
          ? value >= first_pid_ && value <= last_pid_
          : value >= first_pid_ || (value >= kLowestWrappedPid && value <= last_pid_);
  return (first_pid_ > 0 && in_range) || pids_.contains(value);
}

bool Numbers::is_ours(int value) const {
  return value >= lowest_ && value <= highest_ && (is_pid(value) || ports_.contains(value));
}

/// Whether it is one side of a decimal point, or part of a time. "$PPID.$$" and "log1.$$" are not.
bool Numbers::is_fraction(std::string_view text, const Number& number) const {
  const size_t end = number.begin + number.size;
  if (byte_at(text, end) == '.' && is_digit(byte_at(text, end + 1))) {
    const size_t next_end = skip_while(text, end + 1, is_digit);
    const bool in_name =
        is_letter(byte_at(text, number.begin - 2)) && text[number.begin - 1] == '.';
    if (!in_name && !is_ours(value_of_digits(text.substr(end + 1, next_end - end - 1))))
      return true;
  }
  const char mark = byte_at(text, number.begin - 1);
  if (mark != '.' && mark != ',') return false;
  const size_t whole = skip_back_while(text, number.begin - 1, is_digit);
  const std::string_view digits = text.substr(whole, number.begin - 1 - whole);
  if (mark == ',') return digits.size() == 2 && byte_at(text, whole - 1) == ':';
  const bool in_name = is_letter(byte_at(text, whole - 1)) && !follows_escape(text, whole);
  return !digits.empty() && !in_name && !is_ours(value_of_digits(digits));
}

bool Numbers::is_suspect(std::string_view text, const Number& number) const {
  const size_t end = number.begin + number.size;
  if (text[number.begin] == '0' || written_.contains(number.value)) return false;
  if (is_inside_word(text, number.begin, end) || is_fraction(text, number)) return false;
  return (pids_are_exact_ && number.size >= 7) || !is_quantity(text, number.begin, end);
}

void Numbers::clear_counting_runs(std::vector<Number>& numbers, size_t stride) const {
  const auto step_after = [&](size_t at) { return numbers[at + stride].value - numbers[at].value; };
  for (size_t lane = 0; lane < stride; ++lane) {
    for (size_t first = lane; first + stride < numbers.size();) {
      const int step = step_after(first);
      size_t last = first + stride;
      while (last + stride < numbers.size() && step_after(last) == step) last += stride;
      bool counts = last - first >= 2 * stride && step != 0 && std::abs(step) <= kLargestStep;
      if (counts) {
        size_t stranger = first;
        while (stranger <= last && is_ours(numbers[stranger].value)) stranger += stride;
        counts = stranger <= last;
      }
      for (size_t at = first; counts && at <= last; at += stride) numbers[at].suspect = false;
      first = last;
    }
  }
}

bool Numbers::is_near_ours(int value) const {
  if (value < lowest_ - kWitnesses || value > highest_ + kWitnesses) return false;
  const auto has_near = [&](const std::set<int>& known) {
    const auto next = known.lower_bound(value - kWitnesses);
    return next != known.end() && *next <= value + kWitnesses;
  };
  return is_pid(value) || std::abs(value - first_pid_) <= kWitnesses ||
         std::abs(value - last_pid_) <= kWitnesses || has_near(ports_) || has_near(pids_);
}

/// Where the text holds every number around one of ours, once each, they are a list in some order.
void Numbers::clear_shuffled_run(std::vector<Number>& numbers) const {
  std::map<int, std::vector<Number*>> uses;
  for (Number& number : numbers) {
    if (is_near_ours(number.value)) uses[number.value].push_back(&number);
  }
  for (auto first = uses.begin(); first != uses.end();) {
    auto end = first;
    int strangers = 0;
    for (int value = first->first; end != uses.end() && end->first == value; ++end, ++value) {
      strangers += is_ours(value) ? 0 : 1;
    }
    for (; first != end; ++first) {
      if (strangers >= kWitnesses && first->second.size() == 1) first->second[0]->suspect = false;
    }
  }
}

Edits Numbers::find(std::string_view text) const {
  Edits edits;
  if (highest_ == 0 || !has_suspect(text)) return edits;
  std::vector<Number> numbers = numbers_in(text);
  std::vector<Number*> ours;
  for (Number& number : numbers) {
    if (!is_ours(number.value)) continue;
    number.suspect = is_suspect(text, number);
    ours.push_back(&number);
  }
  const auto any_suspect = [&] {
    return std::any_of(ours.begin(), ours.end(), [](const Number* one) { return one->suspect; });
  };
  for (size_t stride = 1; stride <= kWidestStride && any_suspect(); ++stride) {
    clear_counting_runs(numbers, stride);
  }
  if (any_suspect()) clear_shuffled_run(numbers);

  for (const Number* number : ours) {
    const std::string label = label_before(text, number->begin);
    const bool is_port = ports_.contains(number->value);
    const bool named_port = is_port && (follows_host(text, number->begin) || label == "port");
    const bool named_pid = pids_.contains(number->value) && (label == "pid" || label == "ppid");
    if (!number->suspect && !named_port && !named_pid) continue;
    const bool as_port = named_port || !is_pid(number->value) ||
                         (is_port && byte_at(text, number->begin - 1) == ':');
    edits.push_back({number->begin, number->begin + number->size, as_port ? "<port>" : "<pid>"});
  }
  return edits;
}

}  // namespace retake::normalize
