#include "clusterd/events/webhook.h"

#include "common/base/crypto.h"
#include "common/base/log.h"

namespace redoubt::clusterd {

void Webhook::post(std::string body) {
  if (queue_.size() == kQueueLimit) {
    queue_.pop_front();
    ++dropped_;
  }
  queue_.push_back(std::move(body));
  if (!fetch_) send_next();
}

void Webhook::send_next() {
  fetch_.reset();
  if (queue_.empty()) return;
  attempt(queue_.front(), 0);
  queue_.pop_front();
}

void Webhook::attempt(const std::string& body, int attempts_made) {
  http::FetchRequest request{.method = "POST",
                             .url = options_.url,
                             .headers = {{"Content-Type", "application/json"}},
                             .body = body,
                             .timeout = Seconds(5),
                             .max_body_bytes = 1024 * 1024};
  if (!options_.secret.empty()) {
    request.headers.emplace_back("X-Redoubt-Signature", "sha256=" + hmac_hex(options_.secret, body));
  }
  fetch_ = http::Fetch::start(loop_, std::move(request), [this, body, attempts_made](Result<http::Response> response) {
    if (response && response->status / 100 == 2) {
      ++delivered_;
      return send_next();
    }
    const bool may_pass = !response || response->status >= 500 || response->status == 408 || response->status == 429;
    if (may_pass && attempts_made + 1 < kAttempts) {
      return pause_.after(options_.first_pause * (1 << attempts_made),
                          [this, body, attempts_made] { attempt(body, attempts_made + 1); });
    }
    log::warn("Webhook {} did not take an event: {}", options_.number,
              response ? fmt::format("it answered {}", response->status) : response.error().message);
    ++dropped_;
    send_next();
  });
}

}  // namespace redoubt::clusterd
