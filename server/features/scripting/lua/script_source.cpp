#include "server/features/scripting/lua/script_source.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace redoubt::server::lua {
namespace {

constexpr std::array<std::string_view, 5> kFlagNames = {"no-writes", "allow-oom", "allow-stale", "no-cluster",
                                                        "allow-cross-slot-keys"};

Status add_flags(ScriptFlags& flags, std::string_view list) {
  for (std::size_t start = 0; !list.empty() && start <= list.size();) {
    const std::string_view name = list.substr(start, list.find(',', start) - start);
    if (!flags.add(name)) return error("ERR Unexpected flag in script shebang: {}", name);
    start += name.size() + 1;
  }
  return {};
}

}  // namespace

bool ScriptFlags::add(std::string_view name) {
  const auto* const found = std::ranges::find(kFlagNames, name);
  if (found == kFlagNames.end()) return false;
  bits_ |= 1 << (found - kFlagNames.begin());
  return true;
}

std::vector<std::string_view> ScriptFlags::names() const {
  std::vector<std::string_view> present;
  for (std::size_t flag = 0; flag < kFlagNames.size(); ++flag) {
    if (has(static_cast<Flag>(flag))) present.push_back(kFlagNames[flag]);
  }
  return present;
}

Result<ScriptSource> parse_script(std::string_view text) {
  if (!text.starts_with("#!")) return ScriptSource{std::nullopt, text};
  const std::size_t line_end = text.find('\n');
  if (line_end == text.npos) return error("ERR Invalid script shebang");
  const auto words = split_words(text.substr(0, line_end));
  if (!words) return error("ERR Invalid engine in script shebang");
  if (words->front() != "#!lua") return error("ERR Unexpected engine in script shebang: {}", words->front());
  ScriptFlags flags;
  for (std::size_t i = 1; i < words->size(); ++i) {
    constexpr std::string_view kOption = "flags=";
    const std::string_view word = (*words)[i];
    if (!word.starts_with(kOption)) return error("ERR Unknown lua shebang option: {}", word);
    TRY(add_flags(flags, word.substr(kOption.size())));
  }
  return ScriptSource{flags, text.substr(line_end)};
}

Result<LibrarySource> parse_library(std::string_view text) {
  if (!text.starts_with("#!")) return error("ERR Missing library metadata");
  const std::size_t line_end = text.find('\n');
  const auto words = line_end == text.npos ? std::nullopt : split_words(text.substr(0, line_end));
  if (!words) return error("ERR Invalid library metadata");
  std::optional<std::string> name;
  for (std::size_t i = 1; i < words->size(); ++i) {
    constexpr std::string_view kOption = "name=";
    const std::string_view word = (*words)[i];
    if (!equals_ignore_case(word.substr(0, kOption.size()), kOption)) {
      return error("ERR Invalid metadata value given: {}", word);
    }
    if (name) return error("ERR Invalid metadata value, name argument was given multiple times");
    name = word.substr(kOption.size());
  }
  if (!name) return error("ERR Library name was not given");
  TRY(check_name(*name));
  const std::string engine = words->front().substr(2);
  if (!equals_ignore_case(engine, "lua")) return error("ERR Engine '{}' not found", engine);
  return LibrarySource{*name, text.substr(line_end)};
}

Status check_name(std::string_view name) {
  const auto allowed = [](char c) {
    return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_';
  };
  if (!name.empty() && std::ranges::all_of(name, allowed)) return {};
  return error(
      "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long");
}

}  // namespace redoubt::server::lua
