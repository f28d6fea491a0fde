#include "server/durability/replication/stream_applier.h"

#include <bit>

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/replication/stream.h"
#include "server/engine/command_table.h"
#include "server/engine/dispatcher.h"
#include "server/protocol/source_rules.h"

namespace redoubt::server {
namespace {

Error lacks(std::string_view name) {
  return error("it sent {}, a command that Redoubt lacks", quote(name.substr(0, 100)));
}

}  // namespace

StreamApplier::StreamApplier(const CommandTable& commands, Databases& databases, Dispatcher& dispatcher,
                             Clients& clients, ReplicationStream& stream, UpstreamStats& stats)
    : commands_(commands),
      databases_(databases),
      dispatcher_(dispatcher),
      stream_(stream),
      stats_(stats),
      client_(clients, Origin::kStream) {
  client_.kind = Client::Kind::kPrimary;
  client_.db = static_cast<int>(stream.position()->db);
}

Result<ReplicaTerm::Applied> StreamApplier::apply(ByteBuffer& input) {
  dispatcher_.start_clock();
  client_.last_active = dispatcher_.now();
  ReplicaTerm::Applied seen;
  while (const std::size_t size = TRY(parse_batch(input.view(), seen))) {
    // Only before the first write, since a later batch may begin inside a transaction.
    if (!seen.write && !batch_.empty() && stream_.times() != nullptr) stream_.times()->stamp(dispatcher_.wall());
    seen.write |= !batch_.empty();
    lookahead_.prefetch(databases_[client_.db].table());
    for (const Parsed& request : batch_) TRY(run(request));
    relay(input.view().substr(0, size));
    input.consume(size);
    stats_.bytes_in += size;
  }
  return seen;
}

void StreamApplier::relay(std::string_view bytes) {
  std::size_t relayed = 0;
  for (const auto& [start, size] : passed_) {
    if (start >= bytes.size()) break;
    stream_.relay(bytes.substr(relayed, start - relayed), client_.db);
    stream_.relay(std::string(size, '\n'), client_.db);
    relayed = start + size;
  }
  stream_.relay(bytes.substr(relayed), client_.db);
}

bool StreamApplier::passes_over(Argv request) const {
  return leaves_behind_ && is_passed_over(request, *leaves_behind_);
}

// Returns how many bytes the batch spans. Whatever needs a closer look ends a batch, and starts the next.
Result<std::size_t> StreamApplier::parse_batch(std::string_view input, ReplicaTerm::Applied& seen) {
  batch_.clear();
  passed_.clear();
  lookahead_.clear();
  arguments_.clear();
  parser_.release();
  std::size_t taken = 0;
  // Where a transaction begins whose end has not been seen. Only one at the front is looked through beforehand.
  std::optional<std::pair<std::size_t, std::size_t>> unfinished;
  while (batch_.size() < Lookahead::kMostRequests) {
    const std::size_t first = arguments_.size();
    const Result<std::size_t> size = parser_.parse(input.substr(taken), arguments_, resp::kNoLimits);
    if (!size && taken == 0) return size.error();
    if (!size || *size == 0) break;
    const Argv argv = Argv(arguments_).subspan(first);
    if (argv.empty() || (argv.size() == 1 && equals_ignore_case(argv[0], "ping"))) {
      seen.ping = true;
    } else if (equals_ignore_case(argv[0], "replconf")) {
      seen.ack_request = true;
    } else if (passes_over(argv)) {
      passed_.emplace_back(taken, *size);
    } else {
      const Command* command = commands_.find_original(argv);
      if (command == nullptr && taken > 0) break;
      if (command == nullptr) return lacks(argv[0]);
      if (command->name == "exec") {
        unfinished.reset();
      } else if (command->name == "multi" && !unfinished) {
        if (taken > 0) unfinished.emplace(taken, batch_.size());
        if (taken == 0 && !TRY(transaction_is_whole(input))) return 0;
      }
      batch_.push_back({first, argv.size(), command, lookahead_.add(command, argv)});
    }
    taken += *size;
  }
  if (!unfinished) return taken;
  parser_.abandon();
  batch_.resize(unfinished->second);
  return unfinished->first;
}

Result<bool> StreamApplier::transaction_is_whole(std::string_view input) {
  for (std::vector<std::string_view> argv;; argv.clear()) {
    scanner_.release();
    const std::size_t size = TRY(scanner_.parse(input.substr(scanned_), argv, resp::kNoLimits));
    if (size == 0) return false;
    scanned_ += size;
    if (argv.empty() || passes_over(argv)) continue;
    const Command* command = commands_.find_original(argv);
    if (command == nullptr) return lacks(argv[0]);
    if (command->name == "exec") break;
  }
  scanned_ = 0;
  return true;
}

Status StreamApplier::run(const Parsed& request) {
  const std::uint64_t errors_before = dispatcher_.stats.error_replies;
  dispatcher_.execute(client_, Argv(arguments_).subspan(request.first_argument, request.argument_count),
                      {.command = request.command, .first_key = request.first_key});
  if (dispatcher_.stats.error_replies != errors_before) [[unlikely]] {
    ++stats_.failed_commands;
    std::string_view reply = client_.output().view();
    reply.remove_prefix(reply.starts_with('-') ? 1 : std::min(reply.rfind("\r\n-") + 3, reply.size()));
    return error("its {} failed here: {}", quote(request.command->name),
                 escape_controls(reply.substr(0, std::min<std::size_t>(reply.find('\r'), 200))));
  }
  client_.output().clear();
  return {};
}

}  // namespace redoubt::server
