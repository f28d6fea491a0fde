// What a client has asked for, a part of that, or something that the proxy asks on its behalf.
#pragma once

#include <boost/intrusive/list_hook.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/slot_set.h"
#include "common/base/time.h"
#include "proxy/commands/catalog.h"

namespace redoubt::proxy {

class GroupLink;
class Lane;

// The hook is for its lane's lists.
struct Request : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  // What few requests need.
  struct Details {
    std::string lead;  // The requests that go before it, as MULTI and what was queued do before EXEC.
    std::size_t lead_count = 0;
    std::vector<std::pair<std::size_t, std::string>> settings;  // Of the connection, by their place in a transaction.
    SlotSet scope;                                              // The only slots that it may see.
    std::shared_ptr<GroupLink> group;                           // The only one that it may go to.
    Request* whole = nullptr;
    std::vector<std::uint32_t> positions;  // See SlotPart.
    std::vector<std::unique_ptr<Request>> parts;
    std::size_t parts_left = 0;
    std::string outline;  // Of a write that is split by slot: see tunnel::Whole.
    Instant began;        // If it blocks.
    std::string trailer;  // Pushes that must not overtake its reply.
  };

  Details& details() { return *(details_ ? details_ : details_ = std::make_unique<Details>()); }
  const Details& details_if_any() const { return details_ ? *details_ : kNoDetails; }

  const Command* command = nullptr;  // Null if the proxy has answered it itself.
  std::string wire;                  // In RESP.
  std::string reply;                 // While it waits for its turn.
  std::optional<Slot> slot;
  Lane* lane = nullptr;             // While it is on one.
  std::optional<Instant> deadline;  // Once it has had to wait for a primary.
  std::size_t weight = 0;           // Its part of the client's window.

  bool writes = false;
  bool blocks = false;
  bool is_guarded = false;  // It is an EXEC that depends on a WATCH.
  bool has_many_keys = false;
  bool crosses_slots = false;  // As a transaction may.
  bool assumes_one_group = false;
  bool allows_replica = false;
  bool is_upkeep = false;      // The proxy's own. Nobody gets its reply.
  bool awaits_upkeep = false;  // Its reply is kept until there is none.
  bool is_optional = false;    // A part whose failure does not count.
  bool is_muted = false;
  bool is_answered = false;
  bool timed_out = false;

  std::unique_ptr<Details> details_;
  static const Details kNoDetails;
};

// Spares an allocation or two for each request.
class RequestPool {
 public:
  std::unique_ptr<Request> take();
  void give_back(std::unique_ptr<Request> request);

 private:
  std::vector<std::unique_ptr<Request>> spare_;
};

}  // namespace redoubt::proxy
