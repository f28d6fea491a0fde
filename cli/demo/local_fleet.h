// Sentinels, a cluster daemon, nodes and a proxy on this machine's loopback, as children that end with this process.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "cli/framework/api.h"
#include "common/base/time.h"
#include "common/os/blocking_client.h"

namespace redoubt::cli {

// What a program is told of its machine. Without a host it is told nothing.
struct Pretence {
  std::string host;
  std::string zone;
};

class LocalFleet {
 public:
  explicit LocalFleet(bool with_tls);
  LocalFleet(const LocalFleet&) = delete;
  ~LocalFleet();  // Ends every child, and removes the directory unless keep_files() was called.

  // Starts a sentinel for each of `sites`, and returns once they have a quorum.
  Outcome start(const std::vector<Pretence>& sites);
  // Yields the group as the API shows it. Its primary is on the first site.
  Result<json::value, Failure> add_group(const std::string& name, const std::vector<Pretence>& sites);
  // Returns once the fleet knows of it.
  Outcome add_spare(const Pretence& site);
  // For a group or a cluster. Yields its address.
  Result<net::Address> start_proxy(const std::string& name);
  void kill_node(const net::Address& address);
  void keep_files() { keep_files_ = true; }

  Api api() const { return {url_, token_, tls_}; }
  // As a client of the fleet.
  Result<os::BlockingClient> dial(const net::Address& address, Millis patience) const {
    return os::BlockingClient::dial(address, patience, tls_.get());
  }
  std::string tls_file(std::string_view name) const { return fmt::format("{}/tls/{}", directory_, name); }
  const std::string& url() const { return url_; }
  const std::string& token() const { return token_; }
  const std::string& directory() const { return directory_; }
  const std::vector<net::Address>& sentinels() const { return sentinels_; }
  pid_t process_of(const net::Address& address) const { return children_.at(address); }

 private:
  Result<net::Address> claim_address(std::uint16_t preferred_port) const;
  Result<net::Address> start_node(const Pretence& site);
  Status make_certificates();
  // Starts redoubt-<part>, and waits until it accepts connections.
  Status launch(const std::string& part, const net::Address& address, std::vector<std::string> flags);

  bool with_tls_;
  std::shared_ptr<const tls::Context> tls_;
  std::string directory_;
  std::string token_;
  std::string secret_;
  std::string url_;
  std::string peers_;
  std::vector<net::Address> sentinels_;
  std::map<net::Address, pid_t> children_;
  std::uint16_t next_node_port_ = 7001;
  bool keep_files_ = false;
};

// SIGINT, SIGTERM and SIGHUP are blocked while a LocalFleet exists. Waits up to `time` for one, and says if one came.
bool interrupted(Millis time = Millis(0));

}  // namespace redoubt::cli
