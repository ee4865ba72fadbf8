#include "base/error.h"

#include <cstring>

namespace retake {

Failure fail_errno(std::string_view action, std::string_view object, int error_number) {
  return Failure(Error{format("cannot {} {}: {}", action, object, std::strerror(error_number)),
                       Status::kInconclusive, error_number});
}

}  // namespace retake
