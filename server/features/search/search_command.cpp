#include <algorithm>

#include "server/data/keyspace/context.h"
#include "server/data/keyspace/key_table.h"
#include "server/features/search/commands.h"
#include "server/features/search/matcher.h"
#include "server/features/search/ranking.h"
#include "server/features/search/search.h"
#include "server/features/types/hash/hash.h"

namespace redoubt::server::search {
namespace {

struct Returned {
  std::string_view field;
  std::string_view label;
};

struct Options : Paging {
  std::vector<Returned> returned;  // Empty for everything.
  Argv parameters;
  Dialect dialect = Dialect::kUnstated;
  std::optional<std::string_view> sort_by;
};

Result<Argv> read_counted(Args& args, std::string_view option) {
  return args.take(
      TRY(args.integer_in(0, static_cast<std::int64_t>(args.remaining()) - 1,
                          fmt::format("{} must be followed by a count, and that many arguments", option))));
}

Result<Options> read_options(Args& args) {
  Options options;
  while (!args.done()) {
    if (args.accept("nocontent")) {
      options.content = false;
    } else if (args.accept("return")) {
      for (Args names(TRY(read_counted(args, "RETURN")), 0); !names.done();) {
        const std::string_view field = names.next();
        options.returned.push_back({field, names.accept("as", 1) ? names.next() : field});
      }
      options.content &= !options.returned.empty();
    } else if (args.accept("params")) {
      options.parameters = TRY(read_counted(args, "PARAMS"));
      if (options.parameters.size() % 2 != 0) return Error{"ERR PARAMS takes names and values in pairs"};
    } else if (args.accept("sortby", 1)) {
      options.sort_by = args.peek().substr(args.peek().starts_with('@') ? 1 : 0);
      args.next();
      options.descending = !args.accept("asc") && args.accept("desc");
    } else if (args.accept("limit", 2)) {
      options.offset = TRY(args.count("LIMIT takes an offset and a count, neither negative"));
      options.limit = TRY(args.count("LIMIT takes an offset and a count, neither negative"));
    } else if (args.accept("dialect", 1)) {
      TRY(args.integer_in(2, 2, "only DIALECT 2 is supported"));
      options.dialect = Dialect::kSecond;
    } else if (!args.accept("verbatim")) {  // Nothing is stemmed in any case.
      return error("ERR FT.SEARCH does not support {} here", quote(args.peek()));
    }
  }
  return options;
}

class Answer {
 public:
  Answer(Call& call, const Matcher& matcher, const Options& options)
      : call_(call), matcher_(matcher), schema_(matcher.index.schema()), options_(options) {}

  Result<std::vector<Hit>> find() const {
    const std::string_view name = options_.sort_by.value_or("");
    if (options_.sort_by && probe_named(name) == nullptr && !schema_.find(name)) {
      return error("Property `{}` not loaded nor in schema", name);
    }
    std::vector<Hit> hits;
    for (const Document* document : matcher_.find_all()) {
      Hit& hit = hits.emplace_back(Hit{.key = document->key, .document = document});
      if (matcher_.query.nearest) hit.distance = matcher_.distance(matcher_.query.probes.back(), *document).value_or(0);
      if (options_.sort_by) rank(hit, name);
    }
    return hits;
  }

  Status write(std::vector<Hit> hits) const {
    options_.begin_reply(hits, std::ssize(hits), call_.reply);
    for (const Hit& hit : hits) TRY(write_document(*hit.document, call_.reply));
    return {};
  }

  // Any of KNN's hits may be on the merged page, but of other hits only the first.
  Status write_part(std::vector<Hit> hits) const {
    const auto total = std::ssize(hits);
    const auto& nearest = matcher_.query.nearest;
    if (!nearest) options_.order(hits);
    begin_part(hits.size(), total, nearest ? static_cast<std::int64_t>(nearest->count) : -1, call_.reply);
    for (Hit& hit : hits) {
      ByteBuffer bytes;
      resp::Writer out(bytes, call_.reply.protocol());
      TRY(write_document(*hit.document, out));
      hit.encoded = bytes.view();
      write_part_hit(hit, call_.reply);
    }
    return {};
  }

 private:
  const Probe* probe_named(std::string_view name) const {
    const auto found = std::ranges::find(matcher_.query.probes, name, &Probe::score_name);
    return name.empty() || found == matcher_.query.probes.end() ? nullptr : &*found;
  }

  void rank(Hit& hit, std::string_view name) const {
    const Document& document = *hit.document;
    if (const Probe* probe = probe_named(name)) {
      if (const auto distance = matcher_.distance(*probe, document)) hit.rank = {*distance, ""};
    } else if (const auto field = schema_.find(name); field && document.values[*field].live(matcher_.now)) {
      const SchemaField& declared = schema_.fields[*field];
      const std::string text = declared.type == FieldType::kNumeric ? "" : value_of(document, name).value_or("");
      hit.rank = {document.values[*field].number, declared.sorts_by_case ? text : to_lower(text)};
    }
  }

  const Hash& hash_of(const Document& document) const {
    const Record* record = call_.db.table().find(Key(document.key));
    REDOUBT_CHECK(record != nullptr);
    REDOUBT_CHECK(record->type() == Hash::kType);
    return *static_cast<const Hash*>(record->object());
  }

  std::optional<std::string> value_of(const Document& document, std::string_view name) const {
    if (const Probe* probe = probe_named(name)) {
      const auto distance = matcher_.distance(*probe, document);
      return distance ? std::optional(fmt::format("{:.12g}", *distance)) : std::nullopt;
    }
    if (const auto declared = schema_.find(name)) name = schema_.fields[*declared].identifier;
    const std::optional<Field> field = hash_of(document).find(name);
    return field && !field->overdue(matcher_.now) ? std::optional(field->value.string()) : std::nullopt;
  }

  Status write_document(const Document& document, resp::Writer& reply) const {
    if (reply.resp3()) {
      reply.map(options_.content ? 3 : 2);
      reply.field("values").array(0);
      reply.field("id");
    }
    reply.bulk(document.key);
    if (!options_.content) return {};
    if (reply.resp3()) reply.field("extra_attributes");
    const auto mark = reply.mark();
    std::size_t pairs = 0;
    const auto put = [&](std::string_view label, std::optional<std::string_view> value) {
      if (!value) return;
      reply.field(label).bulk(*value);
      ++pairs;
    };
    for (const Returned& each : options_.returned) {
      put(each.label, value_of(document, each.field));
      TRY(call_.check_reply_size(&reply == &call_.reply ? 0 : reply.bytes_since(mark)));
    }
    if (options_.returned.empty()) {
      for (const Probe& probe : matcher_.query.probes) {
        if (!probe.score_name.empty()) put(probe.score_name, value_of(document, probe.score_name));
      }
      hash_of(document).for_each([&](const Field& field) {
        if (!field.overdue(matcher_.now)) put(field.name.text(), field.value.text().view());
      });
    }
    reply.map_at(mark, pairs);
    return call_.check_reply_size();
  }

  Call& call_;
  const Matcher& matcher_;
  const Schema& schema_;
  const Options& options_;
};

}  // namespace

Status ft_search(Call& call) {
  TRY(check_can_search(call));
  const std::string_view name = call.args.next();
  const std::string_view text = call.args.next();
  const Options options = TRY(read_options(call.args));
  Search& owner = call.owner<Search>();
  if (owner.needs_fan_out(call)) {
    return owner.fan_out->ask_all(call, [paging = static_cast<const Paging&>(options)](
                                            auto& parts, resp::Writer& reply) { merge_parts(parts, paging, reply); });
  }
  const Index* index = TRY(owner.indexes.up_to_date(name));
  const Query query = TRY(parse_query(text, index->schema(), options.parameters, options.dialect));
  if (index->scan_cursor) return error("TRYAGAIN index {} is being built; FT.INFO shows its progress", quote(name));
  const Matcher matcher{*index, query, call.db.now(), call.keyspace().hidden_slots};
  const Answer answer(call, matcher, options);
  std::vector<Hit> hits = TRY(answer.find());
  return owner.is_part_of_fan_out(call) ? answer.write_part(std::move(hits)) : answer.write(std::move(hits));
}

}  // namespace redoubt::server::search
