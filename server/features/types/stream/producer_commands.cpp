// A stream's memory of idempotent ids. XADD fills it.
#include "server/features/types/stream/command_support.h"

namespace redoubt::server::stream {
namespace {

Status read_window_setting(Args& args, std::optional<std::int64_t>& value, std::string_view name, std::int64_t most,
                           std::string_view unit) {
  if (value) return error("ERR {} specified multiple times", name);
  value = TRY(args.integer());
  return *value < 1 || *value > most ? error("ERR {} must be between 1 and {} {}", name, most, unit) : Status();
}

Status xcfgset(Call& call) {
  Producers& producers = TRY(existing_stream(call, call.args.key()))->producers;
  std::optional<std::int64_t> seconds;
  std::optional<std::int64_t> size;
  if (call.args.done()) return error("ERR At least one parameter must be specified");
  for (Args& args = call.args; !args.done();) {
    if (args.accept("idmp-duration", 1)) {
      TRY(read_window_setting(args, seconds, "IDMP-DURATION", RetryWindow::kMostSeconds, "seconds"));
    } else if (args.accept("idmp-maxsize", 1)) {
      TRY(read_window_setting(args, size, "IDMP-MAXSIZE", RetryWindow::kMostSize, "entries"));
    } else {
      return syntax_error();
    }
  }
  const RetryWindow window{seconds.value_or(producers.window().seconds), size.value_or(producers.window().size)};
  if (window != producers.window()) {
    producers.set_window(window);
    call.note_bookkeeping();
  }
  call.reply.ok();
  return {};
}

Status xidmprecord(Call& call) {
  const Key key = call.args.key();
  const std::string_view producer = call.args.next();
  const std::string_view token = call.args.next();
  const Id id = TRY(to_id(call.args.next()));
  if (producer.empty()) return error("ERR producer ID must be non-empty");
  if (token.empty()) return error("ERR idempotent ID must be non-empty");
  Stream& stream = *TRY(existing_stream(call, key));
  if (!stream.entries().find(id)) return error("ERR No such message in stream");
  const std::optional<Id> earlier = stream.producers.find(producer, token, call.db.now());
  if (earlier && earlier != id && !call.is_replayed()) {
    return error("ERR IID already exists for this producer with a different stream ID");
  }
  if (earlier != id) {
    stream.producers.record(producer, token, id, call.db.now());
    call.note_bookkeeping();
  }
  call.reply.ok();
  return {};
}

constexpr Command kProducerCommands[] = {
    {.name = "xcfgset",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xcfgset,
     .syntax = "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]",
     .summary = "Sets how long, and how many, idempotent ids a stream remembers."},
    {.name = "xidmprecord",
     .arity = exactly(5),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xidmprecord,
     .syntax = "key pid iid stream-id",
     .summary = "Gives an existing entry an idempotent id."},
};

}  // namespace

std::span<const Command> producer_commands() { return kProducerCommands; }

}  // namespace redoubt::server::stream
