#include "server/features/session/tracking.h"

#include "server/data/keyspace/context.h"
#include "server/engine/call.h"
#include "server/engine/clients.h"
#include "server/engine/registry.h"
#include "server/features/session/client_commands.h"

namespace redoubt::server {
namespace {

using Options = Tracking::Options;

Result<Options> read_options(Call& call) {
  Options options;
  for (Args& args = call.args; !args.done();) {
    if (args.accept("redirect", 1)) {
      if (options.redirect != ClientId{}) return error("ERR A client can only redirect to a single other client");
      options.redirect = static_cast<ClientId>(TRY(args.integer()));
      if (!call.client.is_proxied() && call.owner<Tracking>().clients().find(options.redirect) == nullptr)
        return Error{resp::kNoSuchRedirect};
    } else if (args.accept("prefix", 1)) {
      options.prefixes.emplace(args.next());
    } else {
      bool* const flag = args.accept("bcast")    ? &options.broadcast
                         : args.accept("optin")  ? &options.opt_in
                         : args.accept("optout") ? &options.opt_out
                         : args.accept("noloop") ? &options.no_loop
                                                 : nullptr;
      if (flag == nullptr) return syntax_error();
      *flag = true;
    }
  }
  return options;
}

Status check_prefixes(const Options& wanted, const Options* old) {
  const auto overlap = [](std::string_view a, std::string_view b) { return a.starts_with(b) || b.starts_with(a); };
  constexpr std::string_view kRule = "Prefixes for a single client must not overlap.";
  for (auto prefix = wanted.prefixes.begin(); prefix != wanted.prefixes.end(); ++prefix) {
    for (const std::string_view existing : old == nullptr ? decltype(old->prefixes)() : old->prefixes) {
      if (overlap(*prefix, existing))
        return error("ERR Prefix '{}' overlaps with an existing prefix '{}'. {}", *prefix, existing, kRule);
    }
    // In sorted order, a prefix of any other is a prefix of the next.
    if (const auto next = std::next(prefix); next != wanted.prefixes.end() && overlap(*prefix, *next)) {
      return error("ERR Prefix '{}' overlaps with another provided prefix '{}'. {}", *prefix, *next, kRule);
    }
  }
  return {};
}

Status check_options(const Options& wanted, const Options* old) {
  constexpr std::string_view kAdvice =
      "before disabling tracking for this client, and then re-enabling it with a different mode.";
  if (!wanted.broadcast && !wanted.prefixes.empty())
    return error("ERR PREFIX option requires BCAST mode to be enabled");
  if (old != nullptr && old->broadcast != wanted.broadcast)
    return error("ERR You can't switch BCAST mode on/off {}", kAdvice);
  if (wanted.broadcast && (wanted.opt_in || wanted.opt_out))
    return error("ERR OPTIN and OPTOUT are not compatible with BCAST");
  if (wanted.opt_in && wanted.opt_out) return error("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if (old != nullptr && ((wanted.opt_in && old->opt_out) || (wanted.opt_out && old->opt_in))) {
    return error("ERR You can't switch OPTIN/OPTOUT mode {}", kAdvice);
  }
  return check_prefixes(wanted, old);
}

Status track(Call& call) {
  Tracking& tracking = call.owner<Tracking>();
  const std::string mode = to_lower(call.args.next());
  Options options = TRY(read_options(call));
  if (mode == "on") {
    TRY(check_options(options, tracking.options_of(call.client)));
    tracking.enable(call.client, std::move(options));
  } else if (mode == "off") {
    tracking.disable(call.client);
  } else {
    return syntax_error();
  }
  call.reply.ok();
  return {};
}

Status caching(Call& call) {
  Options* options = call.owner<Tracking>().options_of(call.client);
  if (options == nullptr) {
    return error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled");
  }
  const bool yes = call.args.accept("yes");
  if (!yes && !call.args.accept("no")) return syntax_error();
  if (!(yes ? options->opt_in : options->opt_out)) {
    return error("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.", yes ? "YES" : "NO",
                 yes ? "OPTIN" : "OPTOUT");
  }
  options->caching_said = true;
  call.reply.ok();
  return {};
}

Status getredir(Call& call) {
  const Options* options = call.owner<Tracking>().options_of(call.client);
  call.reply.integer(options == nullptr ? -1 : static_cast<std::int64_t>(options->redirect));
  return {};
}

Status trackinginfo(Call& call) {
  const Options* found = call.owner<Tracking>().options_of(call.client);
  const Options options = found == nullptr ? Options() : *found;
  const std::pair<bool, std::string_view> flags[] = {{true, found == nullptr ? "off" : "on"},
                                                     {options.broadcast, "bcast"},
                                                     {options.opt_in, "optin"},
                                                     {options.opt_in && options.caching_said, "caching-yes"},
                                                     {options.opt_out, "optout"},
                                                     {options.opt_out && options.caching_said, "caching-no"},
                                                     {options.no_loop, "noloop"},
                                                     {options.broken_redirect, "broken_redirect"}};
  call.reply.map(3);
  call.reply.field("flags").set(std::ranges::count_if(flags, [](const auto& flag) { return flag.first; }));
  for (const auto& [set, name] : flags) {
    if (set) call.reply.bulk(name);
  }
  call.reply.bulk("redirect");
  TRY(getredir(call));
  call.reply.field("prefixes").bulks(options.prefixes);
  return {};
}

constexpr Command kTrackingCommands[] = {
    client_command("client|tracking", at_least(3), track,
                   "<ON | OFF> [REDIRECT id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
                   "Asks to be told when keys that the client may cache change."),
    client_command("client|caching", exactly(3), caching, "<YES | NO>",
                   "Says whether the next command's keys are to be tracked."),
    client_command("client|getredir", exactly(2), getredir, "", "Tells which client gets this one's invalidations."),
    client_command("client|trackinginfo", exactly(2), trackinginfo, "", "Describes the connection's tracking."),
};

}  // namespace

Tracking::Tracking(Registry& registry, KeyspaceContext& keyspace, Dispatcher& dispatcher, Clients& clients)
    : keyspace_(keyspace), dispatcher_(dispatcher), clients_(clients) {
  registry.commands.add("connection", kTrackingCommands, this);
  registry.settings.add(
      {.name = "tracking-table-max-keys",
       .value = config::integer(max_names_, 0, INT64_MAX),
       .help = "How many names are tracked for clients before some are invalidated early; 0 means no limit.",
       .on_change = [this] {
         invalidate_excess();
         return Status();
       }});
  dispatcher.ran.connect([this](const Dispatcher::Ran& ran) {
    if (!trackers_.empty()) after_command(ran);
  });
  keyspace.key_changed.connect([this](Db&, const Key& key) {
    if (!trackers_.empty()) key_changed(key.name);
  });
  keyspace.keys_leaving.connect([this](Db& db, const SlotMask* doomed) {
    if (doomed != nullptr || db.table().size() > 0 || !readers_.empty()) invalidate_everything();
  });
  clients.reset.connect([this](Client& client) { disable(client); });
  dispatcher.settling.connect([this] { send_broadcasts(); });
  registry.info.add("Stats", [this](InfoWriter& info) {
    info.field("tracking_total_keys", readers_.size());
    info.field("tracking_total_prefixes", broadcasts_.size());
  });
}

Options* Tracking::options_of(const Client& client) {
  const auto found = trackers_.find(client.id);
  return found == trackers_.end() ? nullptr : &found->second;
}

const Options* Tracking::options_of(const Client& client) const {
  const auto found = trackers_.find(client.id);
  return found == trackers_.end() ? nullptr : &found->second;
}

void Tracking::enable(Client& client, Options options) {
  if (!std::exchange(client.tracking, true)) ++dispatcher_.observers;
  if (options.broadcast && options.prefixes.empty()) options.prefixes.emplace();
  for (const buffer::String& prefix : options.prefixes) broadcasts_[prefix].clients.insert(client.id);
  Options& kept = trackers_[client.id];
  options.prefixes.merge(kept.prefixes);
  kept = std::move(options);
}

void Tracking::disable(Client& client) {
  if (!std::exchange(client.tracking, false)) return;
  --dispatcher_.observers;
  const auto tracker = trackers_.extract(client.id);
  for (const buffer::String& prefix : tracker.mapped().prefixes) {
    broadcasts_[prefix].clients.erase(client.id);
    if (broadcasts_[prefix].clients.empty()) broadcasts_.erase(prefix);
  }
  if (trackers_.empty()) readers_.clear();
}

void Tracking::after_command(const Dispatcher::Ran& ran) {
  const Client& reader = ran.client.origin == Origin::kScript ? *dispatcher_.running_client() : ran.client;
  Options* options = reader.tracking ? options_of(reader) : nullptr;
  if (options == nullptr) return;
  const bool wanted = options->opt_in ? options->caching_said : !options->caching_said;
  // A script's own calls say what it read.
  if (wanted && !options->broadcast && has_any(ran.command.acl, Acl::kRead)) {
    ran.command.for_each_key(ran.argv,
                             [&](const KeyUse& key) { readers_[buffer::String(key.name)].insert(reader.id); });
    invalidate_excess();
  }
  if (reader.running == 0 && !reader.transaction && ran.command.name != "client|caching") options->caching_said = false;
}

void Tracking::key_changed(std::string_view name) {
  const ClientId changer = running_client();
  invalidate(name, changer);
  for (auto& [prefix, broadcast] : broadcasts_) {
    if (!name.starts_with(prefix)) continue;
    const auto [entry, first] = broadcast.changed.emplace(name, changer);
    if (!first && entry->second != changer) entry->second = {};
    broadcast_due_ = true;
    dispatcher_.settle_soon();
  }
}

void Tracking::invalidate(std::string_view name, ClientId changer) {
  const auto readers = readers_.extract(name);
  if (readers.empty()) return;
  const std::string_view names[] = {name};
  for (const ClientId id : readers.mapped()) {
    const auto tracker = trackers_.find(id);
    if (tracker != trackers_.end() && !tracker->second.broadcast && (!tracker->second.no_loop || id != changer))
      send(id, names);
  }
}

void Tracking::invalidate_excess() {
  if (max_names_ == 0 || std::ssize(readers_) <= max_names_) return;
  // In one pass, since finding the table's first name takes longer as its front empties.
  std::vector<std::string> names;
  for (auto next = readers_.begin(); std::ssize(readers_) - std::ssize(names) > max_names_; ++next) {
    names.emplace_back(next->first);
  }
  for (const std::string& name : names) invalidate(name, {});
}

void Tracking::invalidate_everything() {
  for (const auto& [id, options] : trackers_) send(id, std::nullopt);
  readers_.clear();
}

void Tracking::send_broadcasts() {
  if (!std::exchange(broadcast_due_, false)) return;
  for (auto& [prefix, broadcast] : broadcasts_) {
    for (const ClientId id : broadcast.clients) {
      std::vector<std::string_view> names;
      for (const auto& [name, changer] : broadcast.changed) {
        if (changer != id || !trackers_.at(id).no_loop) names.push_back(name);
      }
      if (!names.empty()) send(id, names);
    }
    broadcast.changed.clear();
  }
}

void Tracking::send(ClientId id, std::optional<Argv> names) {
  Options& options = trackers_.at(id);
  Client* tracker = clients_.find(id);
  const bool is_proxied = tracker != nullptr && tracker->is_proxied();  // Its proxy does the redirecting.
  const bool redirected = options.redirect != ClientId{} && !is_proxied;
  Client* receiver = redirected ? clients_.find(options.redirect) : tracker;
  if (redirected && receiver != nullptr && receiver->is_proxied()) receiver = nullptr;
  if (receiver == nullptr) {
    options.broken_redirect = redirected;
    if (tracker == nullptr || tracker->protocol() != resp::Protocol::kResp3) return;
    return tracker->push([&](resp::Writer& out) {
      out.push(2);
      out.field("tracking-redir-broken").integer(static_cast<std::int64_t>(options.redirect));
    });
  }
  // RESP2 has no pushes, except to a subscriber.
  const bool takes_pushes = is_proxied || receiver->protocol() == resp::Protocol::kResp3;
  if (!takes_pushes && (!redirected || receiver->subscriptions == 0)) return;
  receiver->push([&](resp::Writer& out) {
    out.push(out.resp3() ? 2 : 3);
    out.resp3() ? out.bulk("invalidate") : out.field("message").bulk("__redis__:invalidate");
    names ? out.bulks(*names) : out.null();
  });
}

ClientId Tracking::running_client() const {
  const Client* client = dispatcher_.running_client();
  // Expiry and eviction are nobody's own change.
  return client != nullptr && keyspace_.running.changed ? client->id : ClientId{};
}

}  // namespace redoubt::server
