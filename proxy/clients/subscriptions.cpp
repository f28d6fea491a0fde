#include "proxy/clients/subscriptions.h"

#include "common/base/text.h"

namespace redoubt::proxy {
namespace {

std::optional<std::string_view> take_bulk(std::string_view& input) {
  const std::size_t header = input.find("\r\n");
  if (!input.starts_with('$') || header == std::string_view::npos) return std::nullopt;
  const std::int64_t size = parse_integer(input.substr(1, header - 1)).value_or(-1);
  if (size < 0 || std::cmp_greater(size, input.size()) || header + size + 4 > input.size()) return std::nullopt;
  const std::string_view text = input.substr(header + 2, size);
  input.remove_prefix(header + size + 4);
  return text;
}

}  // namespace

Topic topic_of(std::string_view word) {
  if (word.starts_with('p')) return Topic::kPattern;
  return word.starts_with('s') && word != "subscribe" ? Topic::kShard : Topic::kChannel;
}

std::string subscription_request(Topic topic, bool subscribes, std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"", "p", "s"};
  return resp::encode_request(
      {fmt::format("{}{}subscribe", kPrefixes[static_cast<std::size_t>(topic)], subscribes ? "" : "un"), name});
}

bool needs_every_group(Topic topic, std::string_view name) {
  constexpr std::string_view kPrefix = "__key";
  const std::size_t wildcard = topic == Topic::kPattern ? name.find_first_of("*?[\\") : std::string_view::npos;
  if (wildcard < kPrefix.size()) return kPrefix.starts_with(name.substr(0, wildcard));
  return topic != Topic::kShard && name.starts_with(kPrefix);
}

void Subscriptions::apply(const Command& command, Argv names, resp::Writer& reply) {
  Names& held = of(topic_of(command.name));
  for (const std::string_view name : names) {
    command.handling == Handling::kSubscribe ? void(held.emplace(name)) : void(held.erase(std::string(name)));
    confirm(command, name, reply);
  }
  if (!names.empty()) return;
  if (held.empty()) return confirm(command, std::nullopt, reply);
  while (!held.empty()) {
    const auto first = held.extract(held.begin());
    confirm(command, first.value(), reply);
  }
}

void Subscriptions::confirm(const Command& command, std::optional<std::string_view> name, resp::Writer& reply) const {
  reply.push(3);
  reply.bulk(command.name);
  reply.bulk_or_null(name);
  reply.integer(topic_of(command.name) == Topic::kShard
                    ? std::ssize(of(Topic::kShard))
                    : std::ssize(of(Topic::kChannel)) + std::ssize(of(Topic::kPattern)));
}

PushHead head_of_push(std::string_view push) {
  const std::size_t header = push.find("\r\n");
  if (!push.starts_with('>') || header == std::string_view::npos) return {};
  push.remove_prefix(header + 2);
  PushHead head{.kind = take_bulk(push).value_or("")};
  head.rest = push;
  head.name = take_bulk(push).value_or("");
  return head;
}

}  // namespace redoubt::proxy
