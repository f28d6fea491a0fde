#include "server/features/search/commands.h"

#include "server/data/keyspace/context.h"
#include "server/data/keyspace/disposal.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/features/access/user.h"
#include "server/features/search/index.h"
#include "server/features/search/search.h"

namespace redoubt::server::search {
namespace {

void definitions_changed(Call& call, std::string_view note) {
  ++call.keyspace().changes;
  call.replicate({"PING", note});
}

// Clients compare the whole text of these two errors.
constexpr std::string_view kIndexExists = "Index already exists";
constexpr std::string_view kUnknownIndex = "Unknown index name";

// A group where the work was done already does not fail the whole, so repeating a command that failed completes it.
// `done_already` ends the error of such a group, in every release.
Status change_everywhere(Call& call, std::string_view done_already, std::string_view if_done_by_all) {
  return call.owner<Search>().fan_out->ask_all(call, [done_already, if_done_by_all](auto& parts, resp::Writer& reply) {
    bool changed = false;
    for (const resp::Value& part : parts) {
      if (part.is_error() && !part.text.ends_with(done_already)) return reply.error(part.text);
      changed |= !part.is_error();
    }
    changed ? reply.ok() : reply.error(if_done_by_all);
  });
}

Result<Index*> named_index(Call& call, std::string_view name) {
  Search& owner = call.owner<Search>();
  Result<Index*> found = owner.indexes.up_to_date(name);
  if (!found && !owner.is_part_of_fan_out(call)) return Error{std::string(kUnknownIndex)};
  return found;
}

Status ft_create(Call& call) {
  Indexes& indexes = call.owner<Search>().indexes;
  Schema schema = TRY(Schema::parse(call.args.rest()));
  if (call.client.origin != Origin::kStream) {
    TRY(check_can_search(call));
    if (call.owner<Search>().needs_fan_out(call)) return change_everywhere(call, "already exists", kIndexExists);
    if (indexes.all().contains(schema.name)) {
      const bool conflicts = call.owner<Search>().is_part_of_fan_out(call) && !indexes.has(schema);
      return error("{}{}", kIndexExists, conflicts ? ", with another definition" : "");
    }
  }
  definitions_changed(call, Indexes::note_of(schema));
  indexes.create(std::move(schema));
  call.reply.ok();
  return {};
}

Status has_index(Call& call) {
  call.reply.integer(call.owner<Search>().indexes.has(TRY(Schema::parse(call.args.rest()))) ? 1 : 0);
  return {};
}

// Checking all of a big index would stall other clients. The rest are checked as they go.
constexpr std::size_t kMostCheckedAhead = 1000;

Status check_can_delete(Call& call, const Index& index) {
  TRY(check_can_search(call));
  if (index.scan_cursor) return Error{"ERR DD must wait until the index is built; FT.INFO shows its progress"};
  if (call.client.user == nullptr) return {};
  std::size_t left = call.may_block() ? kMostCheckedAhead : SIZE_MAX;
  for (const auto& [key, document] : index.documents()) {
    if (left-- == 0) break;
    const std::array<std::string_view, 2> request = {"DEL", key};
    if (call.client.user->check(*call.owner<Search>().commands.find_original(request), request)) {
      return Error{"NOPERM DD needs permission to run DEL on every key of the index"};
    }
  }
  return {};
}

void delete_at_once(Call& call, const Index& index) {
  for (const auto& [name, document] : index.documents()) {
    const Key key(name);
    if (index.has_left(document) || !call.db.erase(key)) continue;
    call.db.changed(key, Event::kGeneric, "del");
    call.replicate({"DEL", name});
  }
}

Status ft_dropindex(Call& call) {
  Indexes& indexes = call.owner<Search>().indexes;
  const std::string_view name = call.args.next();
  const bool with_documents = call.args.accept("dd");
  call.args.accept("");  // Some clients send this in place of DD.
  TRY(call.args.finish());
  if (call.owner<Search>().needs_fan_out(call)) {
    if (with_documents) return Error{"ERR DD is not supported in a cluster of several groups"};
    return change_everywhere(call, "no such index", kUnknownIndex);
  }
  const Index* index = TRY(named_index(call, name));
  if (with_documents && call.is_replayed()) indexes.finish_building();
  if (with_documents) TRY(check_can_delete(call, *index));
  // The index goes first, so that no node mends its graph after each deletion.
  std::shared_ptr<Index> dropped = indexes.take(name);
  definitions_changed(call, Indexes::note_of_drop(name));
  if (with_documents && call.may_block()) {
    call.owner<Search>().purges.begin(call, std::move(dropped));
    return {};
  }
  if (with_documents) delete_at_once(call, *dropped);
  dispose_later(std::move(dropped));
  call.reply.ok();
  return {};
}

Status ft_list(Call& call) {
  const Indexes::ByName& all = call.owner<Search>().indexes.all();
  call.reply.set(all.size());
  for (const auto& [name, index] : all) call.reply.bulk(name);
  return {};
}

std::vector<std::string_view> flags_of(const SchemaField& field) {
  std::vector<std::string_view> flags;
  if (field.case_sensitive) flags.emplace_back("CASESENSITIVE");
  if (field.sortable) flags.emplace_back("SORTABLE");
  if (field.sorts_by_case || (field.sortable && field.type == FieldType::kNumeric)) flags.emplace_back("UNF");
  if (field.no_stem) flags.emplace_back("NOSTEM");
  return flags;
}

void describe(resp::Writer& reply, const SchemaField& field) {
  const auto mark = reply.mark();
  std::size_t pairs = 0;
  const auto put = [&](std::string_view name) -> resp::Writer& {
    ++pairs;
    return reply.field(name);
  };
  const auto put_size = [&](std::string_view name, std::size_t size) {
    put(name).integer(static_cast<std::int64_t>(size));
  };
  put("identifier").bulk(field.identifier);
  put("attribute").bulk(field.name);
  put("type").bulk(name_of(field.type));
  if (field.type == FieldType::kText) put("WEIGHT").number(field.weight);
  if (field.type == FieldType::kTag) put("SEPARATOR").bulk({&field.separator, 1});
  if (field.type == FieldType::kVector) {
    put("algorithm").bulk(field.vector.hnsw ? "HNSW" : "FLAT");
    put("data_type").bulk(name_of(field.vector.element));
    put_size("dim", field.vector.dimensions);
    put("distance_metric").bulk(name_of(field.vector.metric));
  }
  if (field.vector.hnsw) {
    put_size("M", field.vector.links);
    put_size("ef_construction", field.vector.build_breadth);
    put_size("ef_runtime", field.vector.search_breadth);
  }
  const std::vector<std::string_view> flags = flags_of(field);
  if (reply.resp3()) {
    put("flags").bulks(flags);
    return reply.map_at(mark, pairs);
  }
  for (const std::string_view flag : flags) reply.bulk(flag);
  reply.array_at(mark, 2 * pairs + flags.size());
}

Status ft_info(Call& call) {
  const Index& index = *TRY(named_index(call, call.args.next()));
  const Schema& schema = index.schema();
  resp::Writer& reply = call.reply;
  reply.map(schema.own_stop_words ? 10 : 9);
  reply.field("index_name").bulk(schema.name);
  reply.field("index_options").array(0);
  reply.field("index_definition").map(3);
  reply.field("key_type").bulk("HASH");
  reply.field("prefixes").bulks(schema.prefixes);
  reply.field("default_score").number(schema.score);
  reply.field("attributes").array(schema.fields.size());
  for (const SchemaField& field : schema.fields) describe(reply, field);
  reply.field("num_docs").integer(index.count_documents(call.keyspace().hidden_slots));
  reply.field("indexing").integer(index.scan_cursor ? 1 : 0);
  // The top of a cursor is its slot.
  reply.field("percent_indexed")
      .number(index.scan_cursor ? static_cast<double>(*index.scan_cursor >> 32) / kSlotCount : 1);
  reply.field("hash_indexing_failures").integer(index.failures.count);
  if (schema.own_stop_words) reply.field("stopwords_list").bulks(*schema.own_stop_words);
  reply.field("Index Errors").map(3);
  reply.field("indexing failures").integer(index.failures.count);
  reply.field("last indexing error").bulk(index.failures.last_reason);
  reply.field("last indexing error key").bulk(may_read_all_keys(call) ? index.failures.last_key : "N/A");
  return {};
}

constexpr Command kInternalCommands[] = {
    {.name = "redoubt|hasindex",
     .arity = at_least(3),
     .flags = Flag::kHidden | Flag::kNoScript,
     .handler = has_index,
     .syntax = "index definition ...",
     .summary = "Tells a restore whether an index that exists is the one that FT.CREATE would make."},
};

constexpr Command kCommands[] = {
    {.name = "ft.create",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .acl = Acl::kSearch,
     .handler = ft_create,
     .syntax = "index [ON HASH] [PREFIX count prefix [prefix ...]] SCHEMA field [AS name] <TEXT | TAG | NUMERIC | "
               "VECTOR> [option ...] [field ...]",
     .summary = "Creates an index of hashes."},
    {.name = "ft.search",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .acl = Acl::kSearch,
     .handler = ft_search,
     .syntax = "index query [NOCONTENT] [VERBATIM] [RETURN count field [field ...]] [SORTBY field [ASC | DESC]] [LIMIT "
               "offset "
               "count] [PARAMS count name value [name value ...]] [DIALECT 2]",
     .summary = "Finds hashes by words, tags, numbers and nearness to a vector."},
    {.name = "ft.info",
     .arity = exactly(2),
     .flags = Flag::kReadOnly,
     .acl = Acl::kSearch,
     .handler = ft_info,
     .syntax = "index",
     .summary = "Describes an index."},
    {.name = "ft._list",
     .arity = exactly(1),
     .flags = Flag::kReadOnly,
     .acl = Acl::kSearch,
     .handler = ft_list,
     .summary = "Returns the names of the indexes."},
    {.name = "ft.dropindex",
     .arity = at_least(2),
     .flags = Flag::kWrite,
     .acl = Acl::kSearch | Acl::kDangerous,
     .handler = ft_dropindex,
     .syntax = "index [DD]",
     .summary = "Removes an index, and with DD its hashes."},
};

}  // namespace

Status check_can_search(const Call& call) {
  if (call.is_replayed()) return {};
  if (call.db.index() != 0) return Error{"ERR search indexes work only in database 0"};
  return may_read_all_keys(call) ? Status() : Error{"NOPERM search indexes need permission to read all keys"};
}

std::span<const Command> commands() { return kCommands; }
std::span<const Command> internal_commands() { return kInternalCommands; }

}  // namespace redoubt::server::search
