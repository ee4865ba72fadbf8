#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "replay/http/message.h"

namespace retake::replay {

/// What the scripted servers of a run remember: their named states, and the values that they kept.
class ServerState {
 public:
  /// Whether one of `states` is current. An empty list always is.
  bool is_in(const std::vector<std::string>& states) const;
  /// "the state is A, not B"
  std::string explain(const std::vector<std::string>& states) const;
  /// Keeps what `rule` names, and moves to its next state. `groups` are those of `path_regex`.
  void apply(const StateRule& rule, const Request& request,
             const std::vector<std::string>& groups = {});
  /// Each of these is called after every change of state, for as long as its owner keeps it.
  void watch(const std::shared_ptr<std::function<void()>>& on_change) {
    watchers_.push_back(on_change);
  }

  /// Fills in `{{kept.NAME}}`.
  std::string fill(std::string_view text) const;
  /// The same in every string. One that is nothing else becomes the value, of whatever type.
  Json fill_json(Json value) const;
  /// Grows whenever a value is kept.
  size_t version() const { return version_; }

 private:
  std::string current_of(std::string_view machine) const;

  std::vector<std::weak_ptr<std::function<void()>>> watchers_;
  std::map<std::string, std::string, std::less<>> current_;  ///< By machine.
  std::map<std::string, Json, std::less<>> kept_;
  size_t version_ = 0;
};

}  // namespace retake::replay
