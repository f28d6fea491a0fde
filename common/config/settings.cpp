#include "common/config/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "common/base/text.h"

namespace redoubt::config {
namespace {

Status assign_within(std::int64_t& variable, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most) return error("argument must be between {} and {} inclusive", least, most);
  variable = value;
  return {};
}

std::string join(const auto& items, std::string_view separator) { return fmt::to_string(fmt::join(items, separator)); }

}  // namespace

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::int64_t>, 8> kUnits = {{{"", 1},
                                                                                {"b", 1},
                                                                                {"k", 1000},
                                                                                {"kb", 1 << 10},
                                                                                {"m", 1000'000},
                                                                                {"mb", 1 << 20},
                                                                                {"g", 1000'000'000},
                                                                                {"gb", 1 << 30}}};
  std::int64_t count = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), count);
  if (failure != std::errc() || count < 0) return std::nullopt;
  for (const auto& [unit, size] : kUnits) {
    std::int64_t total = 0;
    if (equals_ignore_case({end, text.end()}, unit) && !__builtin_mul_overflow(count, size, &total)) return total;
  }
  return std::nullopt;
}

std::string spell_word(std::string_view word) {
  const auto plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\'' && c != '\\'; };
  return !word.empty() && std::ranges::all_of(word, plain) ? std::string(word) : quote(word);
}

std::string join_words(std::span<const std::string> words) {
  std::vector<std::string> spelled;
  for (const std::string& word : words) spelled.push_back(spell_word(word));
  return join(spelled, " ");
}

Binding boolean(bool& variable) {
  return {.get = [&variable] { return variable ? "yes" : "no"; },
          .set = [&variable](std::string_view value) -> Status {
            const bool yes = equals_ignore_case(value, "yes");
            if (!yes && !equals_ignore_case(value, "no")) return error("argument must be 'yes' or 'no'");
            variable = yes;
            return {};
          }};
}

Binding integer(std::int64_t& variable, std::int64_t least, std::int64_t most) {
  return {.get = [&variable] { return std::to_string(variable); },
          .set = [&variable, least, most](std::string_view value) -> Status {
            const auto number = parse_integer(value);
            if (!number) return error("argument couldn't be parsed into an integer");
            return assign_within(variable, *number, least, most);
          }};
}

Binding bytes(std::int64_t& variable, std::int64_t least, std::int64_t most) {
  return {.get = [&variable] { return std::to_string(variable); },
          .set = [&variable, least, most](std::string_view value) -> Status {
            const auto number = parse_bytes(value);
            if (!number) return error("argument must be a memory value");
            return assign_within(variable, *number, least, most);
          }};
}

Binding text(std::string& variable) {
  return {.get = [&variable] { return variable; },
          .set = [&variable](std::string_view value) -> Status {
            variable = value;
            return {};
          }};
}

Binding words(std::vector<std::string>& variable) {
  return {.get = [&variable] { return join_words(variable); },
          .set = [&variable](std::string_view value) -> Status {
            auto split = split_words(value);
            if (!split) return error("unbalanced quotes");
            variable = std::move(*split);
            return {};
          },
          .many_words = true};
}

Binding comma_list(std::vector<std::string>& variable) {
  return {.get = [&variable] { return join(variable, ","); },
          .set = [&variable](std::string_view value) -> Status {
            std::string spaced(value);
            std::ranges::replace(spaced, ',', ' ');
            std::vector<std::string> items;
            TRY(words(items).set(spaced));
            // Items are written back bare, so each must read as itself.
            for (const std::string& item : items) {
              if (item.find(',') == std::string::npos && split_words(item) == std::vector{item}) continue;
              return error("the item {} is empty, or holds a space, a comma or a quote", quote(item));
            }
            variable = std::move(items);
            return {};
          },
          .many_words = true};
}

Binding choice(std::vector<std::string_view> names, std::function<int()> get, std::function<void(int)> set) {
  return {.get = [names, get = std::move(get)] { return std::string(names.at(get())); },
          .set = [names, set = std::move(set)](std::string_view value) -> Status {
            const auto found = std::ranges::find(names, to_lower(value));
            if (found == names.end()) return error("argument(s) must be one of the following: {}", join(names, ", "));
            set(static_cast<int>(found - names.begin()));
            return {};
          }};
}

void Settings::add(Setting setting) {
  REDOUBT_CHECK(find(setting.name) == nullptr);
  setting.default_value = setting.value.get();
  settings_.push_back(std::move(setting));
}

void Settings::add_directive(Directive directive) { directives_.push_back(std::move(directive)); }

void Settings::ignore(std::span<const std::string_view> names) {
  ignored_.insert(ignored_.end(), names.begin(), names.end());
}

const Setting* Settings::find(std::string_view name) const {
  if (name.empty()) return nullptr;
  const auto found = std::ranges::find_if(settings_, [&](const Setting& setting) {
    return equals_ignore_case(setting.name, name) || equals_ignore_case(setting.alias, name);
  });
  return found == settings_.end() ? nullptr : &*found;
}

const Directive* Settings::find_directive(std::string_view name) const {
  const auto found = std::ranges::find(directives_, to_lower(name), &Directive::name);
  return found == directives_.end() ? nullptr : &*found;
}

bool Settings::ignores(std::string_view name) const {
  return std::ranges::find(ignored_, to_lower(name)) != ignored_.end();
}

}  // namespace redoubt::config
