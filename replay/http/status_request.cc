#include "replay/http/status_request.h"

namespace retake::replay {

StatusRequest::StatusRequest(Loop& loop, Clock& clock, UpstreamSettings settings, Done done)
    : context_(loop, clock, limits_),
      settings_(std::move(settings)),
      upstream_(context_, settings_, *this),
      done_(std::move(done)) {}

// A short reply is read to its end, so that the server sees no reset.
void StatusRequest::on_body(std::string_view bytes) {
  constexpr size_t kEnough = 65536;
  body_bytes_ += bytes.size();
  if (body_bytes_ < kEnough) return;
  cancel();
  done_(*head_);
}

void StatusRequest::on_failure(const Error& error) {
  done_(head_ ? Result<Head>(*head_) : fail(error));
}

}  // namespace retake::replay
