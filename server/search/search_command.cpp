#include <algorithm>

#include "server/keyspace/key_table.h"
#include "server/search/commands.h"
#include "server/search/indexes.h"
#include "server/search/matcher.h"
#include "server/types/hash/hash.h"

namespace redoubt::server::search {
namespace {

struct Returned {
  std::string_view field;
  std::string_view label;
};

struct Options {
  bool content = true;
  std::vector<Returned> returned;  // Empty for everything.
  Argv parameters;
  std::optional<std::string_view> sort_by;
  bool descending = false;
  std::size_t offset = 0;
  std::size_t limit = 10;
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
    } else {
      return error("ERR FT.SEARCH does not support {} here", quote(args.peek()));
    }
  }
  return options;
}

class Answer {
 public:
  Answer(Call& call, const Matcher& matcher, const Options& options)
      : call_(call), reply_(call.reply), matcher_(matcher), schema_(matcher.index.schema()), options_(options) {}

  // Documents that lack the field come last, in either direction.
  Status sort(std::vector<const Document*>& found, std::string_view name) const {
    const Probe* probe = probe_named(name);
    const std::optional<std::size_t> field = schema_.find(name);
    if (probe == nullptr && !field) return error("Property `{}` not loaded nor in schema", name);
    using Rank = std::optional<std::pair<double, std::string>>;
    const auto rank_of = [&](const Document& document) -> Rank {
      if (probe != nullptr) {
        const auto distance = matcher_.distance(*probe, document);
        return distance ? Rank({*distance, ""}) : std::nullopt;
      }
      if (!field || !document.values[*field].live(matcher_.now)) return std::nullopt;
      if (schema_.fields[*field].type == FieldType::kNumeric) return Rank({document.values[*field].number, ""});
      return Rank({0, to_lower(value_of(document, name).value_or(""))});
    };
    std::vector<std::pair<Rank, const Document*>> ranked;
    ranked.reserve(found.size());
    for (const Document* document : found) ranked.emplace_back(rank_of(*document), document);
    std::sort(ranked.begin(), ranked.end(), [&](const auto& a, const auto& b) {
      if (a.first == b.first) return a.second->key < b.second->key;
      return options_.descending || !a.first || !b.first ? a.first > b.first : a.first < b.first;
    });
    for (std::size_t i = 0; i < found.size(); ++i) found[i] = ranked[i].second;
    return {};
  }

  Status write(std::span<const Document* const> found) const {
    const auto total = std::ssize(found);
    found = found.subspan(std::min(options_.offset, found.size()));
    found = found.first(std::min(options_.limit, found.size()));
    if (reply_.resp3()) {
      reply_.map(5);
      reply_.field("attributes").array(0);
      reply_.field("format").simple("STRING");
      reply_.field("warning").array(0);
      reply_.field("total_results").integer(total);
      reply_.field("results").array(found.size());
    } else {
      reply_.array(1 + found.size() * (options_.content ? 2 : 1));
      reply_.integer(total);
    }
    for (const Document* document : found) TRY(write_document(*document));
    return {};
  }

 private:
  const Probe* probe_named(std::string_view name) const {
    const auto found = std::ranges::find(matcher_.query.probes, name, &Probe::score_name);
    return name.empty() || found == matcher_.query.probes.end() ? nullptr : &*found;
  }

  const Hash& hash_of(const Document& document) const {
    const Record* record = call_.db.table().find(Key(document.key));
    REDOUBT_CHECK(record != nullptr && record->type() == Hash::kType);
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

  Status write_document(const Document& document) const {
    if (reply_.resp3()) {
      reply_.map(options_.content ? 3 : 2);
      reply_.field("values").array(0);
      reply_.field("id");
    }
    reply_.bulk(document.key);
    if (!options_.content) return {};
    if (reply_.resp3()) reply_.field("extra_attributes");
    const auto mark = reply_.mark();
    std::size_t pairs = 0;
    const auto put = [&](std::string_view label, std::optional<std::string_view> value) {
      if (!value) return;
      reply_.field(label).bulk(*value);
      ++pairs;
    };
    for (const Returned& each : options_.returned) {
      put(each.label, value_of(document, each.field));
      TRY(call_.check_reply_size());
    }
    if (options_.returned.empty()) {
      for (const Probe& probe : matcher_.query.probes) {
        if (!probe.score_name.empty()) put(probe.score_name, value_of(document, probe.score_name));
      }
      hash_of(document).for_each([&](const Field& field) {
        if (!field.overdue(matcher_.now)) put(field.name.text(), field.value.text().view());
      });
    }
    reply_.map_at(mark, pairs);
    return call_.check_reply_size();
  }

  Call& call_;
  resp::Writer& reply_;
  const Matcher& matcher_;
  const Schema& schema_;
  const Options& options_;
};

}  // namespace

Status ft_search(Call& call) {
  TRY(check_can_search(call));
  const Index* index = TRY(call.server.get<Indexes>().up_to_date(call.args.next()));
  const std::string_view text = call.args.next();
  const Options options = TRY(read_options(call.args));
  const Query query = TRY(parse_query(text, index->schema(), options.parameters));
  const Matcher matcher{*index, query, call.db.now()};
  std::vector<const Document*> found = matcher.find_all();
  const Answer answer(call, matcher, options);
  if (options.sort_by) TRY(answer.sort(found, *options.sort_by));
  return answer.write(found);
}

}  // namespace redoubt::server::search
