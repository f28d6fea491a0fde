#include "server/features/types/stream/command_support.h"

#include "server/data/keyspace/context.h"
#include "server/features/types/stream/streams.h"

namespace redoubt::server::stream {
namespace {

Error invalid_id() { return error("ERR Invalid stream ID specified as stream command argument"); }

Result<Id> to_id_or(std::string_view text, std::uint64_t missing_sequence) {
  const std::optional<Id> id = Id::parse(text, missing_sequence);
  return id ? Result<Id>(*id) : invalid_id();
}

bool is_exclusive(std::string_view bound) { return bound.size() > 1 && bound.front() == '('; }

}  // namespace

Result<Id> to_id(std::string_view text) { return to_id_or(text, 0); }

Result<Ids> to_ids(Argv texts) {
  Ids ids;
  for (const std::string_view text : texts) ids.push_back(TRY(to_id(text)));
  return ids;
}

Result<Id> to_position(std::string_view text, std::uint64_t missing_sequence) {
  return text == "-" ? Id::min() : text == "+" ? Id::max() : to_id_or(text, missing_sequence);
}

Result<Id> to_range_start(std::string_view text) {
  if (!is_exclusive(text)) return to_position(text);
  const std::optional<Id> id = TRY(to_id(text.substr(1))).next();
  return id ? Result<Id>(*id) : error("ERR invalid start ID for the interval");
}

Result<Id> to_range_end(std::string_view text) {
  if (!is_exclusive(text)) return to_position(text, UINT64_MAX);
  const std::optional<Id> id = TRY(to_id_or(text.substr(1), UINT64_MAX)).previous();
  return id ? Result<Id>(*id) : error("ERR invalid end ID for the interval");
}

void write_entry(resp::Writer& reply, const Entry& entry, std::size_t extra) {
  reply.array(2 + extra);
  reply.bulk(entry.id.text());
  reply.array(2 * entry.field_count);
  entry.for_each_element([&](Element element) { reply.bulk(element.text()); });
}

void write_range(resp::Writer& reply, const Stream& stream, Id first, Id last, std::uint64_t count, bool backwards) {
  const resp::Writer::Mark mark = reply.mark();
  std::uint64_t written = 0;
  const auto write = [&](const Entry& entry) { return write_entry(reply, entry), ++written != count; };
  backwards ? stream.entries().scan_backwards(first, last, write) : stream.entries().scan(first, last, write);
  reply.array_at(mark, written);
}

Error no_group_in_key(std::string_view key, std::string_view group) {
  return error("NOGROUP No such consumer group '{}' for key name '{}'", group, key);
}

bool is_replayed(const Call& call) { return call.keyspace().running.from_stream; }

Stream* create_stream(Call& call, const Key& key) {
  auto stream = std::make_unique<Stream>(call.owner<Streams>().retry_window);
  return static_cast<Stream*>(call.db.put_object(key, std::move(stream))->object());
}

Result<Stream*> existing_stream(Call& call, const Key& key) {
  Stream* const stream = TRY(call.db.object<Stream>(key));
  return stream ? Result<Stream*>(stream) : no_such_key();
}

Result<GroupAccess> GroupAccess::find(Call& call, const Key& key, std::string_view name) {
  Stream* const stream = TRY(call.db.object<Stream>(key));
  ConsumerGroup* const group = stream ? stream->find_group(name) : nullptr;
  return GroupAccess{call, key, name, group ? stream : nullptr, group};
}

Result<GroupAccess> GroupAccess::require(Call& call, const Key& key, std::string_view name, std::string_view context) {
  const GroupAccess access = TRY(find(call, key, name));
  if (!access.group) return error("NOGROUP No such key '{}' or consumer group '{}'{}", key.name, name, context);
  return access;
}

Consumer& GroupAccess::consumer(std::string_view consumer_name) const {
  if (Consumer* const known = group->find_consumer(consumer_name)) {
    known->seen_at = call.db.now();
    return *known;
  }
  call.note_bookkeeping();
  call.replicate({"XGROUP", "CREATECONSUMER", key.name, name, consumer_name});
  call.db.notify(key, Event::kStream, "xgroup-createconsumer");
  return group->add_consumer(consumer_name, call.db.now());
}

void GroupAccess::assign(std::span<const Id> ids, Consumer& owner, UnixMillis delivered_at,
                         std::int64_t deliveries) const {
  for (const Id id : ids) group->assign(id, owner, delivered_at, deliveries);
  call.note_bookkeeping();

  constexpr std::size_t kIdsPerCommand = 1024;
  const IntegerText time(count_of(delivered_at));
  const IntegerText count(deliveries);
  for (std::size_t start = 0; start < ids.size(); start += kIdsPerCommand) {
    absl::InlinedVector<Id::Text, 4> texts;
    for (const Id id : ids.subspan(start, std::min(kIdsPerCommand, ids.size() - start))) texts.emplace_back(id);
    absl::InlinedVector<std::string_view, 16> words = {"XCLAIM", key.name, name, owner.name, "0"};
    words.insert(words.end(), texts.begin(), texts.end());
    words.insert(words.end(), {"TIME", time, "RETRYCOUNT", count, "FORCE", "JUSTID"});
    call.replicate(words);
  }
}

void GroupAccess::forget(Id id) const {
  group->acknowledge(id);
  call.note_bookkeeping();
  call.replicate({"XACK", key.name, name, id.text()});
}

void GroupAccess::replicate_position() const {
  call.note_bookkeeping();
  call.replicate({"XGROUP", "SETID", key.name, name, group->last_delivered.text(), "ENTRIESREAD",
                  IntegerText(group->entries_read.value_or(-1))});
}

void wake_readers(Call& call, const Key& key) { call.owner<Streams>().wake(call.db.index(), key.name); }

}  // namespace redoubt::server::stream
