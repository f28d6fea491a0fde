#include "clusterd/fleet/scout.h"

namespace redoubt::clusterd {

Scout::Scout(net::EventLoop& loop, net::Address address, control::Credentials credentials,
             std::function<void(const control::Observation&)> on_report)
    : address_(std::move(address)), heard_at_(loop.now()) {
  const auto on_message = [this, &loop, on_report = std::move(on_report)](const control::Message& message) {
    const auto* report = std::get_if<control::Observation>(&message);
    if (report == nullptr || !report->has_majority) return;
    heard_at_ = loop.now();
    on_report(*report);
  };
  link_ = control::Link::dial(loop, address_, std::move(credentials), {.on_message = on_message});
  ask();
}

}  // namespace redoubt::clusterd
