// Adding, deleting and trimming entries.
#include <algorithm>

#include "server/features/types/stream/command_support.h"
#include "server/features/types/stream/streams.h"

namespace redoubt::server::stream {
namespace {

std::optional<References> accept_references(Args& args) {
  if (args.accept("keepref")) return References::kKeep;
  if (args.accept("delref")) return References::kDelete;
  if (args.accept("acked")) return References::kRespect;
  return std::nullopt;
}

// The options that XADD and XTRIM share.
class TrimOptions {
 public:
  // Takes one option, if one is next.
  Result<bool> accept(Args& args) {
    if (const bool by_length = args.accept("maxlen", 1); by_length || args.accept("minid", 1)) {
      TRY(read_rule(args, by_length));
    } else if (args.accept("limit", 1)) {
      limit_ = TRY(args.integer());
      if (*limit_ < 0) return error("ERR The LIMIT argument must be >= 0.");
    } else {
      return !references_ && (references_ = accept_references(args));
    }
    return true;
  }

  Status finish(Call& call, bool required) {
    if (limit_ > 0 && !rule_)
      return error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    if (required && !rule_) return error("ERR syntax error, XTRIM must be called with a trimming strategy");
    if ((!rule_ && !limit_) || call.is_replayed()) return {};
    const bool approximate = rule_ && rule_->approximate;
    if (limit_ && !approximate) return error("ERR syntax error, LIMIT cannot be used without the special ~ option");
    if (!approximate) return {};
    const std::int64_t per_node = call.owner<Streams>().node_limits.entries;
    rule_->limit = limit_.value_or(100 * (per_node == 0 ? 100 : std::min<std::int64_t>(per_node, 10'000)));
    return {};
  }

  // Replicated as the id that it reached, which means the same however a replica has packed the entries.
  std::uint64_t apply(Call& call, const Key& key, Stream& stream) const {
    if (!rule_) return 0;
    const References references = references_.value_or(References::kKeep);
    const Trimmed trimmed = stream.trim(*rule_, references);
    if (trimmed.count == 0) return 0;
    const std::optional<Id> bound = trimmed.through.next();
    const Id::Text min_id(bound.value_or(Id::max()));
    const IntegerText length(static_cast<std::int64_t>(stream.entries().size()));
    const std::string_view words[] = {"XTRIM", key.name, bound ? "MINID" : "MAXLEN", bound ? min_id.view() : length,
                                      references == References::kDelete ? "DELREF" : "ACKED"};
    call.replicate(Argv(words).first(references == References::kKeep ? 4 : 5));
    call.db.changed(key, Event::kStream, "xtrim");
    return trimmed.count;
  }

 private:
  Status read_rule(Args& args, bool by_length) {
    if (rule_) return error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    rule_ = Trim{.approximate = args.accept("~", 1)};
    if (!rule_->approximate) args.accept("=", 1);
    if (!by_length) {
      rule_->min_id = TRY(to_id(args.next()));
      return {};
    }
    const std::int64_t length = TRY(args.integer());
    if (length < 0) return error("ERR The MAXLEN argument must be >= 0.");
    rule_->max_length = length;
    return {};
  }

  std::optional<Trim> rule_;
  std::optional<std::int64_t> limit_;
  std::optional<References> references_;
};

struct Addition {
  TrimOptions trim;
  bool may_create = true;
  std::string_view producer;
  std::string_view token;  // Empty with a producer: made from the fields.
  std::optional<std::uint64_t> ms;
  std::optional<std::uint64_t> sequence;
  Argv fields;
};

Status read_producer(Args& args, Addition& addition, std::string_view option) {
  if (!addition.producer.empty()) return error("ERR syntax error, IDMP/IDMPAUTO specified multiple times");
  addition.producer = args.next();
  if (addition.producer.empty()) return error("ERR syntax error, {} requires a non-empty producer ID", option);
  if (option == "IDMPAUTO") return {};
  addition.token = args.next();
  return addition.token.empty() ? error("ERR syntax error, IDMP requires a non-empty idempotent ID") : Status();
}

Status read_new_id(Call& call, Addition& addition) {
  const std::string_view text = call.args.next();
  const bool chooses_sequence = text.ends_with("-*") && text.find('-') == text.size() - 2;
  const Id id = TRY(to_id(text.substr(0, text.size() - (chooses_sequence ? 2 : 0))));
  if (!addition.producer.empty() && !call.is_replayed()) {
    return error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
  }
  addition.ms = id.ms;
  if (!chooses_sequence) addition.sequence = id.sequence;
  return {};
}

Status read_addition(Call& call, Addition& addition) {
  for (Args& args = call.args; !args.done() && !args.accept("*");) {
    if (TRY(addition.trim.accept(args))) continue;
    if (args.accept("nomkstream")) {
      addition.may_create = false;
    } else if (const bool automatic = args.accept("idmpauto", 1); automatic || args.accept("idmp", 2)) {
      TRY(read_producer(args, addition, automatic ? "IDMPAUTO" : "IDMP"));
    } else {
      TRY(read_new_id(call, addition));
      break;
    }
  }
  TRY(addition.trim.finish(call, false));
  addition.fields = call.args.rest();
  if (addition.fields.empty() || addition.fields.size() % 2 != 0) return wrong_arity("xadd");
  if (addition.ms == 0 && addition.sequence == 0) return error("ERR The ID specified in XADD must be greater than 0-0");
  std::size_t bytes = 0;
  for (const std::string_view text : addition.fields) bytes += text.size();
  return bytes > EntryLog::kLargestEntry ? error("ERR Elements are too large to be stored") : Status();
}

Result<Id> choose_id(const Addition& addition, Id last, UnixMillis now) {
  const std::optional<Id> lowest = last.next();
  if (!lowest) return error("ERR The stream has exhausted the last possible ID, unable to add more items");
  if (!addition.ms) return std::max(*lowest, Id{static_cast<std::uint64_t>(count_of(now)), 0});
  const Id id{*addition.ms, addition.sequence.value_or(*addition.ms == last.ms ? last.sequence + 1 : 0)};
  if (id <= last) return error("ERR The ID specified in XADD is equal or smaller than the target stream top item");
  return id;
}

Status xadd(Call& call) {
  const Key key = call.args.key();
  Addition addition;
  TRY(read_addition(call, addition));
  Stream* stream = TRY(call.db.object<Stream>(key));
  if (stream == nullptr && !addition.may_create) return call.reply.null(), Status();

  const bool idempotent = !addition.producer.empty();
  const std::string made_token = idempotent && addition.token.empty() ? fingerprint(addition.fields) : std::string();
  const std::string_view token = addition.token.empty() ? made_token : addition.token;
  // A stock primary passes on its duplicates, with no id. Whether they are any is not for this node's clock to say.
  const UnixMillis now = call.db.now();
  if (stream && idempotent && !addition.ms) {
    const std::optional<Id> earlier = stream->producers.find(addition.producer, token, now);
    if (earlier || call.is_replayed()) {
      ++stream->producers.duplicates;
      return call.reply.bulk(earlier.value_or(Id::min()).text()), Status();
    }
  }

  const Id id = TRY(choose_id(addition, stream ? stream->history.last_id : Id::min(), now));
  if (stream == nullptr) stream = create_stream(call, key);
  stream->append(id, addition.fields, call.owner<Streams>().node_limits);
  const Id::Text text(id);
  absl::InlinedVector<std::string_view, 16> effect = {"XADD", key.name, text};
  effect.insert(effect.end(), addition.fields.begin(), addition.fields.end());
  call.replicate(effect);
  if (idempotent) {
    stream->producers.record(addition.producer, token, id, now);
    call.replicate({"XIDMPRECORD", key.name, addition.producer, token, text});
  }
  call.db.changed(key, Event::kStream, "xadd");
  addition.trim.apply(call, key, *stream);
  call.reply.bulk(text);
  return {};
}

Status xtrim(Call& call) {
  const Key key = call.args.key();
  TrimOptions trim;
  while (!call.args.done()) {
    if (!TRY(trim.accept(call.args))) return syntax_error();
  }
  TRY(trim.finish(call, true));
  Stream* const stream = TRY(call.db.object<Stream>(key));
  call.reply.integer(stream ? static_cast<std::int64_t>(trim.apply(call, key, *stream)) : 0);
  return {};
}

Status xdel(Call& call) {
  const Key key = call.args.key();
  Stream* const stream = TRY(call.db.object<Stream>(key));
  std::int64_t deleted = 0;
  if (stream) {
    for (const Id id : TRY(to_ids(call.args.rest()))) deleted += stream->erase(id);
  }
  if (deleted > 0) call.db.changed(key, Event::kStream, "xdel");
  call.reply.integer(deleted);
  return {};
}

// "[KEEPREF | DELREF | ACKED] IDS numids id ...", in either order. The ids are not yet parsed.
struct Deletion {
  References references;
  Argv ids;
};
enum class Deleted : std::int8_t { kNotFound = -1, kYes = 1, kStillReferenced = 2 };

Result<Deletion> read_deletion(Args& args) {
  std::optional<References> references;
  Argv ids;
  while (!args.done()) {
    if (!references && (references = accept_references(args))) continue;
    if (!args.accept("ids", 1)) return syntax_error();
    const auto count =
        static_cast<std::size_t>(TRY(args.integer_in(1, INT64_MAX, "Number of IDs must be a positive integer")));
    if (count > args.remaining()) return error("ERR The `numids` parameter must match the number of arguments");
    ids = args.take(count);
  }
  if (ids.empty()) return error("ERR IDS option is required");
  return Deletion{references.value_or(References::kKeep), ids};
}

// XDELEX, and XACKDEL, which acknowledges first and passes over what its group does not have pending.
Status delete_each(Call& call, const Key& key, Stream* stream, ConsumerGroup* acknowledging) {
  const Deletion deletion = TRY(read_deletion(call.args));
  const Ids ids = stream ? TRY(to_ids(deletion.ids)) : Ids(deletion.ids.size());
  bool erased_any = false;
  const auto delete_one = [&](Id id) {
    if (stream == nullptr || (acknowledging && !acknowledging->acknowledge(id))) return Deleted::kNotFound;
    if (acknowledging) call.note_bookkeeping();
    if (deletion.references == References::kRespect && stream->is_referenced(id)) return Deleted::kStillReferenced;
    if (deletion.references == References::kDelete && stream->drop_references(id)) call.note_bookkeeping();
    const bool erased = stream->erase(id);
    erased_any |= erased;
    return erased || acknowledging ? Deleted::kYes : Deleted::kNotFound;
  };
  call.reply.array(ids.size());
  for (const Id id : ids) call.reply.integer(static_cast<std::int64_t>(delete_one(id)));
  if (erased_any) call.db.changed(key, Event::kStream, "xdel");
  return {};
}

Status xdelex(Call& call) {
  const Key key = call.args.key();
  return delete_each(call, key, TRY(call.db.object<Stream>(key)), nullptr);
}

Status xackdel(Call& call) {
  const Key key = call.args.key();
  const GroupAccess access = TRY(GroupAccess::find(call, key, call.args.next()));
  return delete_each(call, key, access.stream, access.group);
}

Status xsetid(Call& call) {
  const Key key = call.args.key();
  const Id last_id = TRY(to_id(call.args.next()));
  std::optional<std::uint64_t> entries_added;
  Id max_deleted;
  for (Args& args = call.args; !args.done();) {
    if (args.accept("entriesadded", 1)) {
      const std::int64_t count = TRY(args.integer());
      if (count < 0) return error("ERR entries_added must be positive");
      entries_added = count;
    } else if (args.accept("maxdeletedid", 1)) {
      max_deleted = TRY(to_id(args.next()));
      if (last_id < max_deleted)
        return error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
    } else {
      return syntax_error();
    }
  }
  Stream& stream = *TRY(existing_stream(call, key));
  History& history = stream.history;
  // A stream that is rebuilt by commands may have had to delete an id above its last one.
  if (last_id < history.max_deleted_id && !call.is_replayed())
    return error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id");
  if (const auto top = stream.entries().back(); top && last_id < top->id) {
    return error("ERR The ID specified in XSETID is smaller than the target stream top item");
  }
  if (entries_added && *entries_added < stream.entries().size()) {
    return error("ERR The entries_added specified in XSETID is smaller than the target stream length");
  }
  history = {last_id, max_deleted == Id::min() ? std::min(history.max_deleted_id, last_id) : max_deleted,
             entries_added.value_or(history.entries_added)};
  call.note_bookkeeping();
  call.db.notify(key, Event::kStream, "xsetid");
  call.reply.ok();
  return {};
}

constexpr Flag kShrinks = Flag::kWrite | Flag::kFast;
constexpr Flag kGrows = kShrinks | Flag::kDenyOom;

constexpr Command kEntryCommands[] = {
    {.name = "xadd",
     .arity = at_least(5),
     .flags = kGrows,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xadd,
     .syntax = "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [IDMPAUTO pid | IDMP pid iid] [<MAXLEN | MINID> [= | ~] "
               "threshold [LIMIT count]] <* | id> field value [field value ...]",
     .summary = "Appends an entry to a stream, and can trim it too."},
    {.name = "xtrim",
     .arity = at_least(4),
     .flags = Flag::kWrite,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xtrim,
     .syntax = "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
     .summary = "Removes a stream's oldest entries."},
    {.name = "xdel",
     .arity = at_least(3),
     .flags = kShrinks,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xdel,
     .syntax = "key id [id ...]",
     .summary = "Deletes entries."},
    {.name = "xdelex",
     .arity = at_least(5),
     .flags = kShrinks,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xdelex,
     .syntax = "key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Deletes entries, with a rule for those that groups still need."},
    {.name = "xackdel",
     .arity = at_least(6),
     .flags = kShrinks,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xackdel,
     .syntax = "key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Acknowledges entries and deletes them."},
    {.name = "xsetid",
     .arity = at_least(3),
     .flags = kGrows,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xsetid,
     .syntax = "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
     .summary = "Sets a stream's last id and its counters."},
};

}  // namespace

std::span<const Command> entry_commands() { return kEntryCommands; }

}  // namespace redoubt::server::stream
