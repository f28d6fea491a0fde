#include "server/fleet/membership/directory_lock.h"

#include <fcntl.h>

#include <boost/crc.hpp>
#include <thread>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/config/settings.h"
#include "server/engine/node_facts.h"
#include "server/engine/ticker.h"
#include "server/fleet/membership/node_identity.h"

namespace redoubt::server {
namespace {

// A node that was just killed keeps its claim until the system has freed its memory.
constexpr Seconds kLockTimeout{2};
constexpr Millis kLongestPause{50};

struct flock range_of(const std::string& file, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  if (file.empty()) return range;
  boost::crc_32_type checksum;
  checksum.process_bytes(file.data(), file.size());
  range.l_start = checksum.checksum();
  range.l_len = 1;
  return range;
}

}  // namespace

DirectoryLock::DirectoryLock(const config::Settings& settings, Ticker& ticker, const NodeFacts& facts,
                             const IdentityFile& identity)
    : settings_(settings), facts_(facts), identity_(identity) {
  ticker.tick.connect([this] { follow_settings(); });
}

void DirectoryLock::start() {
  directory_ = Descriptor(::open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) throw StartupError(errno_error("cannot open directory " + facts_.dir).message);
  managed_ = setting("managed") == "yes" || !or_throw(identity_.read()).fleet.empty();
  Random random(random_seed());
  const Instant deadline = monotonic_now() + kLockTimeout;
  for (Status claimed = claim(files_in_use()); !claimed; claimed = claim(files_in_use())) {
    if (monotonic_now() > deadline) throw StartupError(claimed.error().message);
    release();  // Two nodes that start together would otherwise shut each other out.
    std::this_thread::sleep_for(Millis(1 + random.below(kLongestPause.count())));
  }
}

std::string DirectoryLock::setting(std::string_view name) const { return settings_.find(name)->value.get(); }

std::vector<std::string> DirectoryLock::files_in_use() const {
  if (managed_) return {""};
  std::vector<std::string> files;
  if (!setting("save").empty()) files.push_back(setting("dbfilename"));
  if (setting("appendonly") == "yes") files.push_back(setting("appenddirname") + '/' + setting("appendfilename"));
  return files;
}

// A directory takes only shared locks. So each node takes its own first, and then looks for another's.
Status DirectoryLock::claim(const std::vector<std::string>& files) {
  release();
  claimed_ = files;
  Status outcome;
  for (const std::string& file : files) {
    struct flock own = range_of(file, F_RDLCK);
    struct flock other = range_of(file, F_WRLCK);
    if (::fcntl(directory_.get(), F_OFD_SETLK, &own) != 0 || ::fcntl(directory_.get(), F_OFD_GETLK, &other) != 0) {
      log::warn("{}", errno_error("cannot lock directory " + facts_.dir).message);
    } else if (other.l_type != F_UNLCK) {
      outcome = file.empty() || other.l_len == 0
                    ? error("another node is using the directory {}: give each node its own", facts_.dir)
                    : error(
                          "another node is using the directory {} and writes {} there: give each node its own "
                          "directory, or its own file names",
                          facts_.dir, file);
    }
  }
  return outcome;
}

void DirectoryLock::release() {
  struct flock all = range_of("", F_UNLCK);
  ::fcntl(directory_.get(), F_OFD_SETLK, &all);
}

void DirectoryLock::follow_settings() {
  if (managed_) return;
  managed_ = !identity_.get().fleet.empty();
  const std::vector<std::string> files = files_in_use();
  if (files == claimed_) return;
  if (const Status claimed = claim(files); !claimed) log::error("{}", claimed.error().message);
}

}  // namespace redoubt::server
