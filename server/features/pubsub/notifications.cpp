#include "server/features/pubsub/notifications.h"

#include "server/data/keyspace/context.h"
#include "server/engine/registry.h"
#include "server/features/pubsub/pubsub.h"

namespace redoubt::server {
namespace {

// The classes in the order of Event, then the array type's, then the kinds of channel.
constexpr std::string_view kLetters = "g$lshzxetdmnocaKESTIV";

constexpr std::uint32_t bits_of(std::string_view letters) {
  std::uint32_t bits = 0;
  for (const char letter : letters) bits |= 1U << kLetters.find(letter);
  return bits;
}

constexpr std::uint32_t kAll = bits_of("g$lshzxetda");
constexpr std::uint32_t kChannels = bits_of("KESTIV");

}  // namespace

Notifications::Notifications(Registry& registry, KeyspaceContext& keyspace, PubSub& pubsub)
    : keyspace_(keyspace), pubsub_(pubsub) {
  registry.settings.add(
      {.name = "notify-keyspace-events",
       .value = {.get = [this] { return spell(); }, .set = [this](std::string_view letters) { return parse(letters); }},
       .help = "Which changes to keys are published, as Redis's letters; empty means none. `KEA` is most events, and "
               "`Ex` only keys that expire."});
  keyspace.on_event = [this](Db& db, const Key& key, std::string_view event, Db::Fields fields) {
    publish(db, key, event, fields);
  };
}

std::string Notifications::spell() const {
  const bool all = (chosen_ & kAll) == kAll;
  std::string letters = all ? "A" : "";
  for (const char letter : std::string_view(all ? "nocKEmSTIV" : "g$lshzxetdanocKEmSTIV")) {
    if (wants(letter)) letters += letter;
  }
  return letters;
}

Status Notifications::parse(std::string_view letters) {
  std::uint32_t bits = 0;
  for (const char letter : letters) {
    if (letter != 'A' && kLetters.find(letter) == std::string_view::npos) {
      return error("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
    }
    bits |= letter == 'A' ? kAll : bits_of({&letter, 1});
  }
  chosen_ = bits;
  keyspace_.wanted_events = (bits & kChannels) == 0 ? 0 : bits;
  return {};
}

bool Notifications::wants(char letter) const { return (chosen_ & bits_of({&letter, 1})) != 0; }

void Notifications::publish(Db& db, const Key& key, std::string_view event, Db::Fields fields) {
  if (!pubsub_.anyone_listens()) return;
  const auto send = [&](std::string_view family, std::string_view subject, std::string_view message) {
    pubsub_.publish(fmt::format("__{}@{}__:{}", family, db.index(), subject), message, PubSub::Source::kKeyspace);
  };
  if (wants('K')) send("keyspace", key.name, event);
  if (wants('E')) send("keyevent", event, key.name);
  if (fields.empty() || (chosen_ & bits_of("STIV")) == 0) return;

  std::string listed;
  for (const std::string_view field : fields)
    listed += fmt::format("{}{}:{}", listed.empty() ? "" : ",", field.size(), field);
  if (wants('S')) send("subkeyspace", key.name, fmt::format("{}|{}", event, listed));
  if (wants('T')) send("subkeyevent", event, fmt::format("{}:{}|{}", key.name.size(), key.name, listed));
  if (wants('I') && key.name.find('\n') == std::string_view::npos) {
    for (const std::string_view field : fields) send("subkeyspaceitem", fmt::format("{}\n{}", key.name, field), event);
  }
  if (wants('V')) send("subkeyspaceevent", fmt::format("{}|{}", event, key.name), listed);
}

}  // namespace redoubt::server
