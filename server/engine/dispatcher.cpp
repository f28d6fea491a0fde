#include "server/engine/dispatcher.h"

#include <algorithm>
#include <bit>

#include "common/base/buffer_memory.h"
#include "common/base/log.h"
#include "common/resp/errors.h"
#include "server/data/keyspace/context.h"
#include "server/engine/buffer_budget.h"
#include "server/engine/call.h"
#include "server/engine/clients.h"
#include "server/engine/command_table.h"
#include "server/engine/disclosure.h"
#include "server/engine/effects.h"
#include "server/engine/output_hold.h"
#include "server/engine/proxy_hooks.h"
#include "server/engine/registry.h"

namespace redoubt::server {
void Request::for_each_key(FunctionRef<void(const KeyUse&)> visit) const {
  if (!client.transaction || command.name != "exec") return command.for_each_key(argv, visit);
  for (const Transaction::Queued& queued : client.transaction->queue) {
    queued.command->for_each_key(queued.request.argv(), visit);
  }
}

bool Request::is_refused_with_writes() const { return has(Flag::kWrite) || (client.is_proxied() && may_write()); }

Dispatcher::Dispatcher(Registry& registry, net::Scheduler& scheduler, const NodeFacts& facts, Databases& databases,
                       Effects& effects, Clients& clients, OutputHold& output_hold)
    : context{facts, databases.context(), databases, effects},
      scheduler_(scheduler),
      commands_(registry.commands),
      effects_(effects),
      clients_(clients),
      output_hold_(output_hold),
      keyspace_(databases.context()),
      reconsideration_(scheduler, [this] {
        run_chore([this] { reconsidering(); });
        clients_.retry_postponed();
      }) {
  keyspace_.now = scheduler.wall();
  keyspace_.on_effect = [&effects](int db, Argv effect) { effects.add(db, effect); };
  registry.reset_stats.connect([this] {
    stats = {};
    keyspace_.stats = {};
    commands_.reset_stats();
  });
}

void Dispatcher::add_gate(GateOrder order, Gate& gate) {
  gates_.emplace(std::ranges::upper_bound(gates_, order, {}, &decltype(gates_)::value_type::first), order, &gate);
}

bool Dispatcher::shows_cluster() const { return running_client_ == nullptr || !running_client_->is_proxied(); }

void Dispatcher::start_clock() {
  clock_ = scheduler_.steady();
  wall_offset_ = scheduler_.system().time_since_epoch() - clock_.time_since_epoch();
}

Dispatcher::Outcome Dispatcher::execute(Client& client, Argv argv) {
  if (depth_ == 0) start_clock();
  const Command* command = client.origin == Origin::kStream ? commands_.find_original(argv) : commands_.find(argv);
  return execute(client, argv, {.command = command, .first_key = nullptr});
}

Dispatcher::Outcome Dispatcher::execute(Client& client, Argv argv, const Prepared& prepared) {
  REDOUBT_CHECK(client.origin != Origin::kStream || !busy());
  const Command* command = prepared.command;
  if (command == nullptr || !command->accepts(argv.size())) [[unlikely]] {
    reject(client, command, command == nullptr ? commands_.unknown(argv) : wrong_arity(command->name));
    return Outcome::kFailed;
  }
  client.last_command = command;
  const Request request = request_for(client, *command, argv);
  const bool from_stream =
      client.origin == Origin::kStream || (client.origin == Origin::kScript && keyspace_.running.from_stream);
  if (!from_stream) {
    const Verdict verdict = ask_gates(request);
    if (verdict.refusal) [[unlikely]] {
      reject(client, command, *verdict.refusal);
      return Outcome::kFailed;
    }
    if (verdict.postponed) return Outcome::kPostponed;
  }
  if (client.transaction && !command->has(Flag::kNotQueued)) return queue(request);
  return run(request, prepared.first_key);
}

Request Dispatcher::request_for(Client& client, const Command& command, Argv argv) {
  return {client, command, argv,
          command.flags_of_call == nullptr ? command.flags : command.flags_of_call(command, client, argv)};
}

Verdict Dispatcher::ask_gates(const Request& request) {
  for (const auto& [order, gate] : gates_) {
    if (!gate->enabled) continue;
    Verdict verdict = gate->admit(request);
    if (verdict.refusal || (verdict.postponed && request.client.origin != Origin::kScript)) return verdict;
  }
  return Verdict::admit();
}

Verdict Dispatcher::ask_gate(GateOrder order, const Request& request) {
  const auto found = std::ranges::find(gates_, order, &decltype(gates_)::value_type::first);
  return found == gates_.end() || !found->second->enabled ? Verdict::admit() : found->second->admit(request);
}

Dispatcher::Outcome Dispatcher::queue(const Request& request) {
  Client& client = request.client;
  if (request.has(Flag::kNoMulti)) {
    reject(client, &request.command, Error{resp::kNotInTransaction});
    return Outcome::kFailed;
  }
  client.transaction->add(request.command, request.argv, request.flags);
  const resp::Writer::Mark mark = client.reply().mark();
  client.reply().simple("QUEUED");
  client.command_ended(mark, {});
  return Outcome::kAnswered;
}

Dispatcher::Outcome Dispatcher::run(const Request& request, const Key* first_key) {
  Client& client = request.client;
  const Command& command = request.command;
  if (depth_ == 0) {
    keyspace_.now = wall();
    running_client_ = &client;
  }
  if (observers > 0) starting(request);
  const KeyspaceContext::Running outer = keyspace_.running;
  const bool inherits = client.origin == Origin::kScript;
  keyspace_.running = {.reading = command.has(Flag::kReadOnly),
                       .no_touch = client.no_touch || (inherits && outer.no_touch),
                       .from_stream = client.origin == Origin::kStream || (inherits && outer.from_stream)};
  const TimePoint started = clock_;
  const std::uint64_t effects_before = effects_.added();
  const resp::Writer::Mark mark = client.reply().mark();
  const std::size_t first_argument = command.name.find('|') == std::string_view::npos ? 1 : 2;
  Call call{context,
            client,
            command,
            request.argv,
            Args(request.argv, first_argument, first_key),
            context.databases[client.db],
            client.reply()};

  ++depth_;
  ++client.running;
  const bool only_reads = command.has(Flag::kReadOnly) && !has_any(command.acl, Acl::kScripting);
  const Status status = only_reads ? run_read(call) : command.handler(call);
  --client.running;
  --depth_;

  if (keyspace_.running.changed && !call.replicated) replicate_verbatim(request, call.db.index());
  keyspace_.running = outer;
  if (!status) [[unlikely]] {
    client.reply().rewind(mark);
    client.reply().error(status.error().message);
    ++commands_.stats(command).failed;
    count_error(status.error());
  }
  const std::size_t reply_bytes = client.reply().bytes_since(mark);
  if (client.running == 0) {
    const bool wrote = effects_.added() != effects_before;
    const bool is_safe = may_answer_at_once && !wrote && !busy() && may_answer_at_once(request);
    client.command_ended(mark, {.reveals_data = wrote || (!is_safe && tells_of_data(request, busy())),
                                .is_write = wrote || request.has(Flag::kWrite),
                                .had_effects = wrote});
  }
  count(request, started, reply_bytes);
  if (depth_ == 0) finish_unit(&client);
  return status ? Outcome::kAnswered : Outcome::kFailed;
}

// A read changes nothing, so it can be given up halfway if its reply outgrows the memory that is left.
Status Dispatcher::run_read(Call& call) const {
  buffer::growth_check.buffer = &call.client.output();
  try {
    Status status = call.command.handler(call);
    buffer::growth_check.buffer = nullptr;
    return status;
  } catch (const buffer::NoRoom&) {
    buffer::growth_check.buffer = nullptr;
    return budget->refusal();
  }
}

void Dispatcher::reject(Client& client, const Command* command, const Error& refusal) {
  if (command != nullptr) ++commands_.stats(*command).rejected;
  Error reply = refusal;
  if (command != nullptr && command->name == "exec") {
    reply = resp::transaction_discarded(refusal);
    clients_.end_transaction(client);
  } else if (client.transaction) {
    client.transaction->failed = true;
  }
  const resp::Writer::Mark mark = client.reply().mark();
  client.reply().error(reply.message);
  count_error(reply);
  if (client.running > 0) return;
  if (client.proxy) client.proxy->on_refusal(refusal);
  client.command_ended(mark, {.reveals_data = tells_of_data(refusal)});
}

void Dispatcher::run_chore(FunctionRef<void()> chore) {
  if (depth_ > 0) return chore();
  if (long_unit_of_ != nullptr) end_long_unit();
  start_clock();
  keyspace_.now = wall();
  ++depth_;
  chore();
  --depth_;
  keyspace_.running = {};
  finish_unit(nullptr);
}

void Dispatcher::count(const Request& request, TimePoint started, std::size_t reply_bytes) {
  clock_ = scheduler_.steady();
  const std::chrono::nanoseconds duration = clock_ - started;
  // A blocked command counts when its wait ends.
  if (!request.client.blocked_on_keys) count_call(request.client, request.command, duration);
  if (duration >= slow || observers > 0) ran({request.client, request.command, request.argv, duration, reply_bytes});
}

void Dispatcher::count_call(Client& client, const Command& command, std::chrono::nanoseconds duration) {
  CommandStats& counters = commands_.stats(command);
  const auto nanos = static_cast<std::uint64_t>(duration.count());
  ++counters.calls;
  counters.nanos += nanos;
  ++counters.histogram[std::min<std::size_t>(std::bit_width(nanos / 1000), CommandStats::kBuckets - 1)];
  stats.commands += client.counted ? 1 : 0;
  ++client.commands_run;
}

void Dispatcher::count_unserved(Client& client, const Command& command, const Error* failure) {
  count_call(client, command, {});
  if (failure == nullptr) return;
  ++commands_.stats(command).failed;
  count_error(*failure);
}

void Dispatcher::count_error(const Error& error) {
  constexpr std::size_t kMostCodes = 128;  // Scripts can make up their own.
  ++stats.error_replies;
  const std::string_view code = std::string_view(error.message).substr(0, error.message.find(' '));
  if (stats.errors_by_code.size() < kMostCodes || stats.errors_by_code.contains(code)) {
    ++stats.errors_by_code[std::string(code.substr(0, 32))];
  }
}

void Dispatcher::replicate_verbatim(const Request& request, int db) {
  if (!commands_.has_renames()) return effects_.add(db, request.argv);
  std::vector<std::string_view> original(request.argv.begin(), request.argv.end());
  original[0] = request.command.name.substr(0, request.command.name.find('|'));
  effects_.add(db, original);
}

void Dispatcher::end_long_unit() { finish_unit(nullptr); }

void Dispatcher::finish_unit(Client* source) {
  running_client_ = nullptr;
  if (long_unit_of_ != nullptr) {
    if (source == long_unit_of_ && !unsettled_) return;
    source = std::exchange(long_unit_of_, nullptr);
    source->proxy->on_unit_end();
  }
  if (effects_.pending()) {
    effects_.deliver(source);
    output_hold_.open_ticket();
  }
  if (unsettled_ && !settling_) [[unlikely]] {
    settling_ = true;
    while (std::exchange(unsettled_, false)) settling();
    settling_ = false;
  }
}

}  // namespace redoubt::server
