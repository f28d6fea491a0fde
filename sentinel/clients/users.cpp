#include "sentinel/clients/users.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/text.h"

namespace redoubt::sentinel {
namespace {

constexpr std::string_view kCategories =
    " all keyspace read write set sortedset list hash string bitmap hyperloglog geo stream pubsub admin fast slow "
    "blocking dangerous connection transaction scripting ";

bool lists(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c != '"' && c != '\''; });
}

}  // namespace

User User::with_all_rights() {
  User user;
  user.apply(std::vector<std::string>{"on", "nopass", "&*", "+@all"}).take();
  return user;
}

Status User::apply(std::span<const std::string> rules) {
  User edited = *this;
  for (const std::string& rule : rules) {
    if (const Status applied = edited.apply(rule); !applied) {
      const bool secret = rule.starts_with('>') || rule.starts_with('<');
      return error("Error in ACL SETUSER modifier '{}': {}", secret ? "<password>" : rule, applied.error().message);
    }
  }
  *this = std::move(edited);
  return {};
}

Status User::apply(const std::string& rule) {
  const std::string word = to_lower(rule);
  const char mark = rule.empty() ? '\0' : rule.front();
  const std::string rest = rule.empty() ? "" : rule.substr(1);
  if (word == "on" || word == "off") {
    enabled_ = word == "on";
  } else if (word == "nopass" || word == "resetpass") {
    no_password_ = word == "nopass";
    hashes_.clear();
  } else if (word == "reset") {
    *this = {};
  } else if (word == "allchannels" || word == "&*") {
    channels_ = {"*"};
  } else if (word == "resetchannels") {
    channels_.clear();
  } else if (word == "allcommands" || word == "+@all") {
    commands_ = {"+@all"};
  } else if (word == "nocommands" || word == "-@all") {
    commands_.clear();
  } else if (mark == '>' || mark == '#') {
    if (mark == '#' && (rest.size() != 64 || rest.find_first_not_of("0123456789abcdef") != std::string::npos)) {
      return error("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters");
    }
    hashes_.insert(mark == '>' ? sha256_hex(rest) : rest);
    no_password_ = false;
  } else if (mark == '<' || mark == '!') {
    if (hashes_.erase(mark == '<' ? sha256_hex(rest) : rest) == 0) {
      return error("The password you are trying to remove from the user does not exist");
    }
  } else if (mark == '&' && is_plain(rest)) {
    channels_.insert(rest);
  } else if ((mark == '+' || mark == '-') && !rest.empty() && is_plain(rest)) {
    if (rest.front() == '@' && !lists(kCategories, word.substr(2)))
      return error("Unknown command or category name in ACL");
    std::erase(commands_, word);
    commands_.push_back(word);
  } else if (mark != '~' && mark != '%' && !lists(" allkeys resetkeys sanitize-payload skip-sanitize-payload ", word)) {
    return error("Syntax error");
  }
  return {};
}

std::string User::describe() const {
  std::string text = enabled_ ? "on" : "off";
  if (no_password_) text += " nopass";
  for (const std::string& hash : hashes_) text += " #" + hash;
  if (!channels_.contains("*")) text += " resetchannels";
  for (const std::string& channel : channels_) text += " &" + channel;
  if (commands_.empty() || commands_.front() != "+@all") text += " -@all";
  for (const std::string& rule : commands_) text += " " + rule;
  return text;
}

bool User::accepts(std::string_view password) const {
  const std::string given = sha256_hex(password);
  const auto equal = [&](const std::string& hash) { return same_secret(hash, given); };
  return enabled_ && (no_password_ || std::ranges::any_of(hashes_, equal));
}

bool User::may_run(std::string_view command, std::string_view subcommand, std::string_view categories) const {
  bool allowed = false;
  for (const std::string& rule : commands_) {
    const std::string_view name = std::string_view(rule).substr(1);
    const bool matches = name.starts_with('@') ? name == "@all" || lists(categories, name.substr(1))
                                               : name == command || name == fmt::format("{}|{}", command, subcommand);
    if (matches) allowed = rule.front() == '+';
  }
  return allowed;
}

bool User::may_subscribe(std::string_view channel, bool is_pattern) const {
  return std::ranges::any_of(channels_, [&](const std::string& allowed) {
    return allowed == "*" || (is_pattern ? allowed == channel : glob_match(allowed, channel));
  });
}

}  // namespace redoubt::sentinel
