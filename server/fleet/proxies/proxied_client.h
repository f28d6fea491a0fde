// A client that came through a proxy: follows the proxy's orders, frames the replies, and puts them on record.
// - A numbered request's reply is noted. When one has effects, it and those noted before it go on record with them.
// - After a refusal that the proxy will retry, nothing runs until it orders a new beginning.
#pragma once

#include <memory>
#include <optional>

#include "common/tunnel/frames.h"
#include "common/tunnel/multiplexer.h"
#include "common/tunnel/orders.h"
#include "server/engine/client.h"
#include "server/engine/proxy_hooks.h"
#include "server/fleet/proxies/session_table.h"

namespace redoubt::server {

class Access;
class Cluster;
class CommandTable;
class ReplicationStream;
class Sessions;

class ProxiedClient final : public ProxyHooks {
 public:
  // The same for all of a node's.
  struct Services {
    const NodeFacts& facts;
    Databases& databases;
    Dispatcher& dispatcher;
    Clients& clients;
    const Access& access;
    ReplicationStream& stream;
    const Cluster& cluster;
    Sessions& sessions;
  };

  // `barred` has, by a command's id, the error for one that no proxy's client may run, or nothing.
  ProxiedClient(const Services& services, const std::vector<std::optional<Error>>& barred, Client& client,
                tunnel::Channel& channel);
  static ProxiedClient* of(const Client& client) { return static_cast<ProxiedClient*>(client.proxy.get()); }

  Dispatcher::Outcome execute(Argv argv, const Dispatcher::Prepared& prepared) override;
  void on_refusal(const Error& refusal) override { refusal_ = refusal; }
  void on_publish() override { published_ = true; }
  void on_block(Argv resolved) override;
  bool on_reply(resp::Writer::Mark mark, bool wrote) override;
  void on_unit_end() override;
  void before_notification() override { push_kind_ = tunnel::FrameKind::kNotification; }
  void on_push(ByteBuffer& output, std::size_t start) override;
  void on_closed();

  Status open_session(const SessionId& id);
  // Writes the replies that are on record.
  Status resume_session(const SessionId& id, Resumption claim);

 private:
  // See tunnel::Whole.
  struct Split {
    std::uint64_t parts_left;
    bool is_checked;
    std::optional<Error> denial;
  };

  void choose_unit(const Command* command);
  bool follow(const tunnel::Order& order);
  bool take_numbers(const tunnel::Number& order);
  Dispatcher::Outcome execute_in_scope(Argv argv, const Dispatcher::Prepared& prepared);
  Dispatcher::Outcome check_whole(const Command* command, Argv argv);
  Dispatcher::Outcome refuse(const Command* command, const Error& refusal);
  void start_refusing(tunnel::FrameKind kind, std::string_view cause);
  Status check_may_attach() const;
  void attach(std::shared_ptr<Session> session, std::uint64_t link);
  void detach(bool for_good);

  const Services& services_;
  const std::vector<std::optional<Error>>& barred_;
  Client& client_;
  tunnel::Channel& channel_;
  std::shared_ptr<Session> session_;
  ReplyLog noted_;
  std::uint64_t number_ = 0;
  std::uint64_t numbered_left_ = 0;
  std::uint64_t lead_left_ = 0;
  std::optional<Error> lead_failure_;
  std::optional<SlotSet> scope_;
  std::optional<Split> split_;
  std::optional<Error> refusal_;
  tunnel::FrameKind push_kind_ = tunnel::FrameKind::kPush;
  bool one_group_ = false;
  bool refusing_ = true;
  bool published_ = false;
  bool owes_record_ = false;  // The unit under way has effects.
};

}  // namespace redoubt::server
