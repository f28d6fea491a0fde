#include "server/features/types/stream/stream_codec.h"

#include <algorithm>

#include "common/rdb/values.h"
#include "common/rdb/writer.h"
#include "server/features/types/stream/stream.h"

namespace redoubt::server::stream {
namespace {

using rdb::Type;

// Where ids are keys, the format stores them as 16 big-endian bytes.
struct RawId {
  static constexpr std::size_t kSize = 16;

  explicit RawId(Id id) : words{__builtin_bswap64(id.ms), __builtin_bswap64(id.sequence)} {}
  std::string_view bytes() const { return {reinterpret_cast<const char*>(words), kSize}; }

  static Result<Id> parse(std::string_view bytes) {
    if (bytes.size() != kSize) return error("a stream id has the wrong length");
    RawId raw(Id::min());
    bytes.copy(reinterpret_cast<char*>(raw.words), kSize);
    return Id{__builtin_bswap64(raw.words[0]), __builtin_bswap64(raw.words[1])};
  }

  std::uint64_t words[2];
};

bool has_own_window(const Stream& stream, RetryWindow defaults) {
  return stream.producers.window() != defaults || defaults != RetryWindow{};
}

Type oldest_type_for(const Stream& stream, RetryWindow defaults) {
  if (std::ranges::any_of(stream.groups, [](const auto& named) { return named.second.released_count() > 0; })) {
    return Type::kStream5;
  }
  return stream.producers.added > 0 || has_own_window(stream, defaults) ? Type::kStream4 : Type::kStream3;
}

void save_id(Id id, rdb::Writer& out) {
  out.length(id.ms);
  out.length(id.sequence);
}

void save_group(const ConsumerGroup& group, Type type, rdb::Writer& out) {
  save_id(group.last_delivered, out);
  out.length(group.entries_read.value_or(-1));
  out.length(group.pending().size());
  for (const auto& [id, pending] : group.pending()) {
    out.raw(RawId(id).bytes());
    out.millis(count_of(pending.delivered_at));
    out.length(pending.deliveries);
  }
  out.length(group.consumers().size());
  for (const auto& [name, consumer] : group.consumers()) {
    out.string(name);
    out.millis(count_of(consumer.seen_at));
    out.millis(count_of(consumer.active_at));
    out.length(consumer.pending.size());
    for (const Id id : consumer.pending) out.raw(RawId(id).bytes());
  }
  if (type < Type::kStream5) return;
  out.length(group.released_count());
  group.for_each_released([&](Id id) { out.raw(RawId(id).bytes()); });
}

void save_producers(const Producers& producers, UnixMillis now, rdb::Writer& out) {
  out.length(producers.window().seconds);
  out.length(producers.window().size);
  out.length(producers.count(now).producers);
  producers.for_each(now, [&](std::string_view producer, std::span<const Producers::Record* const> records) {
    out.string(producer);
    out.length(records.size());
    for (const Producers::Record* record : records) {
      out.string(record->token);
      save_id(record->id, out);
    }
  });
  out.length(producers.added);
  out.length(producers.duplicates);
}

void save(const Stream& stream, Type type, UnixMillis now, rdb::Writer& out) {
  out.length(stream.entries().nodes().size());
  for (const auto& [base, node] : stream.entries().nodes()) {
    out.string(RawId(base).bytes());
    out.string(node.bytes());
  }
  out.length(stream.entries().size());
  save_id(stream.history.last_id, out);
  save_id(stream.entries().first_id(), out);
  save_id(stream.history.max_deleted_id, out);
  out.length(stream.history.entries_added);
  out.length(stream.groups.size());
  for (const auto& [name, group] : stream.groups) {
    out.string(name);
    save_group(group, type, out);
  }
  if (type >= Type::kStream4) save_producers(stream.producers, now, out);
}

class Loader {
 public:
  Loader(rdb::Reader& in, Type type) : in_(in), type_(type) {}

  Result<std::unique_ptr<Object>> load(RetryWindow defaults) {
    auto stream = std::make_unique<Stream>(defaults, TRY(entries()));
    TRY(history(*stream));
    for (std::uint64_t left = TRY(in_.length()); left > 0; --left) {
      const auto [named, is_new] = stream->groups.try_emplace(std::string(TRY(in_.string())));
      if (!is_new) return error("a stream has two consumer groups of one name");
      TRY(group(*stream, named->second));
    }
    if (type_ >= Type::kStream4) TRY(producers(stream->producers));
    return std::unique_ptr<Object>(std::move(stream));
  }

 private:
  // Pending entries come before the consumers that own them, so they wait here.
  using Unclaimed = absl::btree_map<Id, Pending>;

  Result<Id> id() {
    const std::uint64_t ms = TRY(in_.length());
    return Id{ms, TRY(in_.length())};
  }
  Result<Id> raw_id() { return RawId::parse(TRY(in_.raw(RawId::kSize))); }
  Result<UnixMillis> time(UnixMillis earliest = {}) { return std::max(unix_millis(TRY(in_.millis())), earliest); }

  Result<EntryLog> entries() {
    EntryLog log;
    for (std::uint64_t left = TRY(in_.length()); left > 0; --left) {
      const Id base = TRY(RawId::parse(TRY(in_.string())));
      TRY(log.adopt(base, TRY(rdb::read_listpack(in_))));
    }
    if (TRY(in_.length()) != log.size()) return error("a stream's length disagrees with its entries");
    return log;
  }

  Status history(Stream& stream) {
    stream.history = {.last_id = TRY(id()), .entries_added = stream.entries().size()};
    if (type_ >= Type::kStream2) {
      TRY(id());  // The first entry's, which the entries give too.
      stream.history.max_deleted_id = TRY(id());
      stream.history.entries_added = std::min<std::uint64_t>(TRY(in_.length()), INT64_MAX);
    }
    const auto last = stream.entries().back();
    if ((last && last->id > stream.history.last_id) || stream.history.entries_added < stream.entries().size()) {
      return error("a stream's counters disagree with its entries");
    }
    return {};
  }

  Status group(const Stream& stream, ConsumerGroup& group) {
    group.last_delivered = TRY(id());
    if (type_ < Type::kStream2) {
      group.entries_read = stream.entries_added_through(group.last_delivered);
    } else if (const std::uint64_t read = TRY(in_.length()); read <= INT64_MAX) {
      group.entries_read = read;
    }

    Unclaimed unclaimed;
    for (std::uint64_t left = TRY(in_.length()); left > 0; --left) {
      const Id entry = TRY(raw_id());
      const UnixMillis delivered_at = TRY(time());
      const auto deliveries = static_cast<std::int64_t>(std::min<std::uint64_t>(TRY(in_.length()), INT64_MAX));
      if (!unclaimed.try_emplace(entry, Pending{nullptr, delivered_at, deliveries}).second) {
        return error("a consumer group lists a pending entry twice");
      }
    }
    for (std::uint64_t left = TRY(in_.length()); left > 0; --left) TRY(consumer(group, unclaimed));
    for (std::uint64_t left = type_ >= Type::kStream5 ? TRY(in_.length()) : 0; left > 0; --left) {
      const auto entry = TRY(next_unclaimed(unclaimed));
      group.release(entry->first, entry->second.deliveries);
      unclaimed.erase(entry);
    }
    for (const auto& [entry, pending] : unclaimed) {
      if (pending.owner == nullptr) return error("a pending entry of a stream has no consumer");
      group.assign(entry, *pending.owner, pending.delivered_at, pending.deliveries);
    }
    return {};
  }

  Status consumer(ConsumerGroup& group, Unclaimed& unclaimed) {
    const std::string name(TRY(in_.string()));
    if (group.find_consumer(name)) return error("a consumer group has two consumers of one name");
    Consumer& consumer = group.add_consumer(name, TRY(time()));
    consumer.active_at = type_ >= Type::kStream3 ? TRY(time(Consumer::kNever)) : consumer.seen_at;
    for (std::uint64_t left = TRY(in_.length()); left > 0; --left) {
      TRY(next_unclaimed(unclaimed))->second.owner = &consumer;
    }
    return {};
  }

  Result<Unclaimed::iterator> next_unclaimed(Unclaimed& unclaimed) {
    const auto entry = unclaimed.find(TRY(raw_id()));
    if (entry == unclaimed.end() || entry->second.owner) return error("a consumer group's pending lists disagree");
    return entry;
  }

  Status producers(Producers& producers) {
    const std::uint64_t seconds = TRY(in_.length());
    const std::uint64_t size = TRY(in_.length());
    if (seconds < 1 || seconds > RetryWindow::kMostSeconds || size < 1 || size > RetryWindow::kMostSize) {
      return error("a stream's idempotency settings are out of range");
    }
    producers.set_window({static_cast<std::int64_t>(seconds), static_cast<std::int64_t>(size)});
    for (std::uint64_t left = TRY(in_.length()); left > 0; --left) {
      const std::string producer(TRY(in_.string()));
      for (std::uint64_t records = TRY(in_.length()); records > 0; --records) {
        const std::string token(TRY(in_.string()));
        producers.record(producer, token, TRY(id()), UnixMillis());
      }
    }
    producers.added = TRY(in_.length());
    producers.duplicates = TRY(in_.length());
    return {};
  }

  rdb::Reader& in_;
  Type type_;
};

// Commands can refer only to entries that exist. So each one that has gone, yet is still pending or remembered for a
// producer, is added as a stand-in and removed at the end.
class Rebuilder {
 public:
  Rebuilder(const Stream& stream, std::string_view key, EmitCommand emit, UnixMillis now)
      : stream_(stream), key_(key), emit_(emit), now_(now) {}

  void run(bool with_window) {
    add_entries();
    if (with_window) {
      const RetryWindow window = stream_.producers.window();
      command({"XCFGSET", key_, "IDMP-DURATION", window.seconds, "IDMP-MAXSIZE", window.size});
    }
    for_each_record([&](std::string_view producer, const Producers::Record& record) {
      command({"XIDMPRECORD", key_, producer, record.token, record.id.text().view()});
    });
    for (const auto& [name, group] : stream_.groups) add_group(name, group);
    remove_stand_ins();

    const History& history = stream_.history;
    command({"XSETID", key_, history.last_id.text().view(), "ENTRIESADDED", history.entries_added, "MAXDELETEDID",
             std::min(history.max_deleted_id, history.last_id).text().view()});
    for (const auto& [name, group] : stream_.groups) {
      command({"XGROUP", "SETID", key_, name, group.last_delivered.text().view(), "ENTRIESREAD",
               group.entries_read.value_or(-1)});
    }
  }

 private:
  void command(std::initializer_list<Element> words) const { emit_command(emit_, words); }

  void for_each_record(FunctionRef<void(std::string_view, const Producers::Record&)> visit) const {
    stream_.producers.for_each(now_, [&](std::string_view producer, std::span<const Producers::Record* const> records) {
      for (const Producers::Record* record : records) visit(producer, *record);
    });
  }

  void add_entries() {
    absl::btree_set<Id> wanted;
    for (const auto& [name, group] : stream_.groups) {
      for (const auto& [id, pending] : group.pending()) wanted.insert(id);
    }
    for_each_record([&](std::string_view, const Producers::Record& record) { wanted.insert(record.id); });
    wanted.erase(Id::min());
    if (stream_.entries().empty()) wanted.insert({0, 1});

    auto next = wanted.begin();
    const auto add_stand_in = [&] {
      stand_ins_.push_back(*next);
      command({"XADD", key_, (next++)->text().view(), "", ""});
    };
    std::vector<std::string> words;
    stream_.entries().scan(Id::min(), Id::max(), [&](const Entry& entry) {
      while (next != wanted.end() && *next < entry.id) add_stand_in();
      if (next != wanted.end() && *next == entry.id) ++next;
      words = {"XADD", std::string(key_), std::string(entry.id.text().view())};
      entry.for_each_element([&](Element element) { words.push_back(element.string()); });
      emit_(std::vector<std::string_view>(words.begin(), words.end()));
      return true;
    });
    while (next != wanted.end()) add_stand_in();
  }

  void add_group(std::string_view name, const ConsumerGroup& group) const {
    command({"XGROUP", "CREATE", key_, name, "0"});
    for (const auto& [consumer, state] : group.consumers()) command({"XGROUP", "CREATECONSUMER", key_, name, consumer});
    group.scan_waiting(UnixMillis::max(), [&](Id id) {
      const Pending& pending = *group.find_pending(id);
      if (pending.owner == nullptr) {
        command({"XNACK", key_, name, "FAIL", "IDS", 1, id.text().view(), "RETRYCOUNT", pending.deliveries, "FORCE"});
      } else {
        command({"XCLAIM", key_, name, pending.owner->name, 0, id.text().view(), "TIME", count_of(pending.delivered_at),
                 "RETRYCOUNT", pending.deliveries, "FORCE", "JUSTID"});
      }
      return true;
    });
  }

  // Trimming, unlike XDEL, leaves no trace in max-deleted-entry-id.
  void remove_stand_ins() const {
    if (stream_.entries().empty()) return command({"XTRIM", key_, "MAXLEN", 0});
    const Id first = stream_.entries().first_id();
    if (!stand_ins_.empty() && stand_ins_.front() < first) command({"XTRIM", key_, "MINID", first.text().view()});
    CommandBatch deletions(emit_, {"XDEL", key_});
    for (const Id id : stand_ins_) {
      if (id > first) deletions.add({id.text().view()});
    }
  }

  const Stream& stream_;
  std::string_view key_;
  EmitCommand emit_;
  UnixMillis now_;
  std::vector<Id> stand_ins_;
};

const Stream& as_stream(const Object& object) { return static_cast<const Stream&>(object); }

}  // namespace

Codec make_codec(const Clock& clock, const RetryWindow& defaults) {
  return {
      .type_of = [&defaults](const Object& object) { return oldest_type_for(as_stream(object), defaults); },
      .save =
          [&clock, &defaults](const Object& object, rdb::Writer& out) {
            save(as_stream(object), oldest_type_for(as_stream(object), defaults), clock.wall(), out);
          },
      .load = [&defaults](rdb::Reader& in, Type type) { return Loader(in, type).load(defaults); },
      .rebuild =
          [&clock, &defaults](const Object& object, std::string_view key, EmitCommand emit) {
            Rebuilder(as_stream(object), key, emit, clock.wall()).run(has_own_window(as_stream(object), defaults));
          },
  };
}

}  // namespace redoubt::server::stream
