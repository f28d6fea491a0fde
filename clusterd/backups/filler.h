// Sends a restore's requests to the primaries of its target, one batch at a time. A request that a failover or a slot
// move turns away, or leaves unanswered, is sent again, so each must be harmless to repeat.
#pragma once

#include <deque>
#include <map>

#include "clusterd/backups/services.h"
#include "common/resp/writer.h"

namespace redoubt::clusterd::backups {

struct Batch {
  struct Request {
    std::size_t start;
    std::size_t size;
    Slot slot;
  };

  void add(Slot slot, resp::Argv request);

  std::uint64_t db = 0;
  std::string group;  // If it is named, it gets the requests, whatever their slots.
  ByteBuffer bytes;
  std::vector<Request> requests;
};

struct BatchOutcome {
  std::uint64_t existing = 0;  // Keys that were there already.
  // An MSETNX sets none of its keys if one exists. This has a request for each key of those that did so.
  std::shared_ptr<Batch> rest;
  resp::Value last_reply;
};

class Filler {
 public:
  using Done = std::function<void(Result<BatchOutcome>)>;

  Filler(const Services& services, std::string group, std::string cluster, std::function<bool()> may_write);

  void send(std::shared_ptr<const Batch> batch, Done done);

 private:
  struct Link {
    topology::Member primary;
    std::unique_ptr<control::Handshake> handshake;
    std::unique_ptr<net::Connection> connection;
    std::string unsent;
    std::deque<std::size_t> unanswered;  // Places in the batch, or kSelect.
  };

  void dispatch();
  Link& link_to(const topology::Group& group);
  void read(const std::string& group);
  Status take(std::size_t place, resp::Value reply, const std::string& group);
  void split(const Batch::Request& request);
  void lose(const std::string& group, const std::string& why);
  void check();
  void settle();
  void finish(Result<BatchOutcome> outcome);

  const Services& services_;
  const std::string group_;
  const std::string cluster_;
  const std::function<bool()> may_write_;
  std::map<std::string, Link> links_;
  std::shared_ptr<const Batch> batch_;
  Done done_;
  BatchOutcome outcome_;
  std::vector<std::size_t> to_send_;
  std::string trouble_;
  Instant began_;
  net::Timer watch_;
};

}  // namespace redoubt::clusterd::backups
