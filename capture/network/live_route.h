#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace retake::capture {

/// Answers the POST requests for one path of `{{http_url}}` from outside the run, while it goes on.
/// They are recorded as a scripted route's are.
class LiveRoute {
 public:
  struct Call {
    std::string body;     ///< Without secrets.
    bool varies = false;  ///< Another run would send other bytes, or it had a secret.
    std::function<void(int status, const Json& body)> answer;
  };

  virtual ~LiveRoute() = default;
  virtual std::string_view path() const = 0;
  virtual void serve(Call call) = 0;
  /// Whether a call waits for its answer.
  virtual bool waiting() const = 0;

  /// `read_channel` is called while this descriptor is readable, until it returns false.
  virtual int channel() const = 0;
  virtual bool read_channel() = 0;
};

}  // namespace retake::capture
