// The steps that make this machine a host of a fleet. They can be cut off anywhere and run again: until the host's
// record is written nothing has been started, and from then on every step follows from the record.
#pragma once

#include <optional>

#include "cli/framework/api.h"
#include "cli/framework/local_host.h"
#include "common/base/files.h"
#include "common/setup/join_messages.h"

namespace redoubt::cli {

class Installation {
 public:
  // Only one can be open on a machine at a time.
  static Result<Installation> open();

  const Folders& folders() const { return folders_; }
  const std::optional<setup::HostRecord>& record() const { return record_; }
  // The cluster daemon of this host, at the address in its record.
  Result<Api, Failure> api() const;
  // What the operator should know of the steps so far. Each is given once.
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

  // For a machine with no record: checks that it is unused, and makes the host's directory and key.
  Status prepare(const setup::HostSettings& settings) const;
  Status check_ports(const setup::HostSettings& settings, std::int64_t first_node) const;
  Status store_secrets(const setup::Welcome& welcome);
  Status save(const setup::HostRecord& record);
  // Brings certificates, config files and services into line with the record, and waits for the fleet to answer.
  Result<Api, Failure> bring_up();

 private:
  Installation(Folders folders, Descriptor lock) : folders_(std::move(folders)), lock_(std::move(lock)) {}
  Status write_configs();
  Status start();
  Status note_service(std::vector<net::Address> sentinels);

  Folders folders_;
  Descriptor lock_;
  std::optional<setup::HostRecord> record_;
  std::vector<std::string> notes_;
};

// The secrets of a fleet that does not exist yet.
Result<setup::Welcome> make_fleet_secrets();

}  // namespace redoubt::cli
