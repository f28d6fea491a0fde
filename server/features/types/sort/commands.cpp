// SORT and SORT_RO. Ties never depend on a table's layout, so a replica stores the same list as its primary.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/features/access/user.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/hash/live_hash.h"
#include "server/features/types/list/list.h"
#include "server/features/types/set/set.h"
#include "server/features/types/sort/commands.h"
#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {
namespace {

struct SortOptions {
  bool sorting = true;
  bool by_text = false;
  Direction direction = Direction::kForward;
  std::size_t offset = 0;
  std::size_t limit = SIZE_MAX;
  std::optional<std::string_view> by;
  std::vector<std::string_view> gets;
  std::optional<Key> destination;
};

struct Item {
  std::string element;
  double number = 0;
  std::optional<std::string> text;  // What BY found, when sorting by text.
  std::size_t position = 0;
};

// Whether every key that a pattern can name lies in this slot.
bool stays_in_slot(std::string_view pattern, Slot slot) {
  const std::size_t wildcard = pattern.find_first_of("*?[\\");
  const std::size_t open = pattern.find('{');
  const std::size_t close = pattern.find('}', std::min(open, pattern.size()));
  return (wildcard == std::string_view::npos || (close < wildcard && close > open + 1)) && slot_of(pattern) == slot;
}

// A pattern names keys that routing and permissions never saw.
Status check_pattern(Call& call, const Key& key, std::string_view option, std::string_view pattern) {
  if (call.is_replayed()) return {};
  if (call.facts().slots_spread && pattern != "#" && !stays_in_slot(pattern, key.slot)) {
    return error(
        "ERR {} option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.",
        option);
  }
  if (!may_read_all_keys(call))
    return error("ERR {} option of SORT denied due to insufficient ACL permissions.", option);
  return {};
}

Result<SortOptions> read_options(Call& call, const Key& key) {
  Args& args = call.args;
  SortOptions options;
  while (!args.done()) {
    if (args.accept("alpha")) {
      options.by_text = true;
    } else if (args.accept("limit", 2)) {
      options.offset = std::max<std::int64_t>(TRY(args.integer()), 0);
      const std::int64_t limit = TRY(args.integer());
      options.limit = limit < 0 ? SIZE_MAX : limit;
    } else if (call.command.has(Flag::kWrite) && args.accept("store", 1)) {
      options.destination = args.key();
    } else if (args.accept("by", 1)) {
      options.by = args.next();
      if (options.by->find('*') == std::string_view::npos) {
        options.sorting = false;
      } else {
        TRY(check_pattern(call, key, "BY", *options.by));
      }
    } else if (args.accept("get", 1)) {
      TRY(check_pattern(call, key, "GET", options.gets.emplace_back(args.next())));
    } else {
      options.direction = TRY(read_end(args, "asc", "desc"));
    }
  }
  return options;
}

// The first `*` stands for the element. "key->field" reads a hash, and "#" is the element itself.
std::optional<std::string> look_up(Db& db, std::string_view pattern, std::string_view element) {
  if (pattern == "#") return std::string(element);
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return std::nullopt;
  std::string_view suffix = pattern.substr(star + 1);
  const std::size_t arrow = suffix.find("->");
  const std::string_view field_name = arrow == std::string_view::npos ? "" : suffix.substr(arrow + 2);
  if (!field_name.empty()) suffix = suffix.substr(0, arrow);
  const std::string name = std::string(pattern.substr(0, star)).append(element).append(suffix);
  if (field_name.empty()) {
    const auto value = db.string(Key(name));
    return value && *value ? std::optional(std::string(**value)) : std::nullopt;
  }
  const Result<LiveHash> hash = LiveHash::open(db, Key(name), {&field_name, 1});
  const std::optional<Field> field = hash ? hash->find(field_name) : std::nullopt;
  return field ? std::optional(field->value.string()) : std::nullopt;
}

// Where the source's own order is kept, only the elements that LIMIT chooses.
std::vector<Item> read_items(const Object& source, const SortOptions& options) {
  std::vector<Item> items;
  const auto add = [&](Element element) {
    items.push_back({.element = element.string(), .position = items.size()});
    return true;
  };
  const Direction direction = options.sorting ? Direction::kForward : options.direction;
  const auto wanted = [&](std::size_t size) {
    return options.sorting ? Range{0, size} : Range{0, size}.take(options.limit, direction, options.offset);
  };
  if (source.type() == List::kType) {
    const auto& list = static_cast<const List&>(source);
    list.for_each(wanted(list.size()), direction, add);
  } else if (source.type() == SortedSet::kType) {
    const auto& set = static_cast<const SortedSet&>(source);
    set.for_each(wanted(set.size()), direction, [&](const Scored& member) { add(member.name); });
  } else {
    static_cast<const Set&>(source).for_each([&](Element member) { items.push_back({.element = member.string()}); });
  }
  return items;
}

Status weigh(Db& db, Item& item, const SortOptions& options) {
  if (options.by) item.text = look_up(db, *options.by, item.element);
  if (options.by_text || (options.by && !item.text)) return {};
  char* end = nullptr;
  errno = 0;
  item.number = std::strtod((options.by ? *item.text : item.element).c_str(), &end);
  item.text.reset();
  if (*end == '\0' && errno != ERANGE && !std::isnan(item.number)) return {};
  return error("ERR One or more scores can't be converted into double");
}

// A pattern can name one large value any number of times. A replica must do what its primary did, whatever its limit.
Status count_fetched(const Call& call, const std::optional<std::string>& value, std::size_t& total) {
  total += value ? value->size() : 0;
  if (total <= 2 * call.longest_string() || call.is_replayed()) return {};
  return error("ERR the values that SORT fetches would take more than twice proto-max-bulk-len");
}

// Puts the first `count` items in order.
void order(std::vector<Item>& items, std::size_t count, const SortOptions& options) {
  const bool ties_keep_order = options.by && options.by_text;
  const auto precedes = [&](const Item& first, const Item& second) {
    const Item& a = options.direction == Direction::kForward ? first : second;
    const Item& b = &a == &first ? second : first;
    if (a.number != b.number) return a.number < b.number;
    if (a.text != b.text) return a.text < b.text;
    if (ties_keep_order && first.position != second.position) return first.position < second.position;
    return a.element < b.element;
  };
  const auto end = items.begin() + static_cast<std::ptrdiff_t>(count);
  std::nth_element(items.begin(), end, items.end(), precedes);
  std::sort(items.begin(), end, precedes);
}

Result<std::vector<Item>> select_items(Call& call, const Record& source, SortOptions& options) {
  const bool is_set = source.type() == Set::kType;
  if (!is_set && source.type() != List::kType && source.type() != SortedSet::kType) return wrong_type();
  // A set has no order to keep, and what is stored or seen by a script must not vary.
  if (is_set && !options.sorting && (options.destination || call.client.origin == Origin::kScript)) {
    options.sorting = options.by_text = true;
    options.by.reset();
  }
  std::vector<Item> items = read_items(*source.object(), options);
  if (!options.sorting && !is_set) return items;
  const Range chosen = Range{0, items.size()}.take(options.limit, Direction::kForward, options.offset);
  if (options.sorting) {
    std::size_t fetched = 0;
    for (Item& item : items) {
      TRY(weigh(call.db, item, options));
      TRY(count_fetched(call, item.text, fetched));
    }
    order(items, chosen.end(), options);
  }
  items.resize(chosen.end());
  items.erase(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(chosen.first));
  return items;
}

Status sort(Call& call) {
  const Key key = call.args.key();
  SortOptions options = TRY(read_options(call, key));
  const Record* const source = call.db.find(key);
  const std::vector<Item> items = source != nullptr ? TRY(select_items(call, *source, options)) : std::vector<Item>();
  const bool fetches = !options.gets.empty();
  std::size_t fetched = 0;
  if (!fetches) options.gets.emplace_back("#");

  auto stored = options.destination ? std::make_unique<List>() : nullptr;
  if (!stored) call.reply.array(items.size() * options.gets.size());
  for (const Item& item : items) {
    for (const std::string_view pattern : options.gets) {
      const std::optional<std::string> value = look_up(call.db, pattern, item.element);
      stored ? stored->push(Direction::kBackward, value.value_or("")) : call.reply.bulk_or_null(value);
      if (!stored) TRY(call.check_reply_size());
      if (stored && fetches) TRY(count_fetched(call, value, fetched));
    }
  }
  return stored ? store_result(call, *options.destination, std::move(stored), Event::kList, "sortstore") : Status();
}

void stored_key(Argv argv, PositionVisitor visit) {
  std::size_t found = 0;
  for (Args args(argv, 2); !args.done(); args.next()) {
    if (args.accept("limit", 2)) {
      args.next();
    } else if (args.accept("store", 1)) {
      found = args.position();
    } else if (!args.accept("by", 1)) {
      args.accept("get", 1);
    }
  }
  if (found != 0) visit(found);
}

void no_more_keys(Argv, PositionVisitor) {}

constexpr Command kCommands[] = {
    {.name = "sort",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .more_keys = stored_key,
     .access = "rw",
     .acl = Acl::kSet | Acl::kSortedSet | Acl::kList | Acl::kDangerous,
     .handler = sort,
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA] [STORE "
               "destination]",
     .summary = "Sorts a list, set or sorted set, by its elements or by other keys."},
    {.name = "sort_ro",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .more_keys = no_more_keys,
     .acl = Acl::kSet | Acl::kSortedSet | Acl::kList | Acl::kDangerous,
     .handler = sort,
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]",
     .summary = "SORT without STORE, so that a replica can run it."},
};

}  // namespace

void add_sort_commands(CommandTable& table) { table.add("generic", kCommands); }

}  // namespace redoubt::server
