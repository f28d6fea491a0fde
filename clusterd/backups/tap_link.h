// The daemon's end of a tap. It ends when the group has another primary. A handler may destroy it.
#pragma once

#include <functional>
#include <memory>

#include "clusterd/backups/services.h"
#include "common/backup/records.h"

namespace redoubt::clusterd::backups {

class TapLink {
 public:
  struct Handlers {
    std::function<void(const backup::TapOpening&)> on_opening;
    std::function<void(const backup::Record&)> on_record;
    std::function<void(const Error&)> on_end;  // The last call.
  };

  // It fills in the request's group and version.
  TapLink(const Services& services, const topology::Group& group, backup::TapRequest request, Handlers handlers);

  void set_paused(bool paused);

 private:
  void read();
  Status take(const backup::Record& record);
  void check();
  void end(const std::string& reason);

  const Services& services_;
  const std::string group_;
  const topology::Member primary_;
  const net::Address address_;
  const Handlers handlers_;
  std::unique_ptr<control::Handshake> handshake_;
  std::unique_ptr<net::Connection> link_;
  bool opened_ = false;
  bool paused_ = false;
  Instant heard_at_;
  net::Timer watch_;
  Lifetime lifetime_ = std::make_shared<bool>();
};

}  // namespace redoubt::clusterd::backups
