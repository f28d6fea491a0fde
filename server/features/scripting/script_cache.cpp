#include "server/features/scripting/script_cache.h"

#include "common/base/crypto.h"
#include "common/base/text.h"

namespace redoubt::server::scripting {
namespace {

std::size_t size_of(const ScriptCache::Script& script) {
  return sizeof script + script.text.size() + script.sha.size();
}

}  // namespace

std::optional<ScriptCache::Handle> ScriptCache::find(std::string_view sha) const {
  auto found = by_sha_.find(sha);
  if (found == by_sha_.end()) found = by_sha_.find(to_lower(sha));
  return found == by_sha_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ScriptCache::Handle> ScriptCache::find_text(std::string_view text) const {
  const auto found = by_text_.find(text);
  return found == by_text_.end() ? std::nullopt : std::optional(found->second);
}

Result<ScriptCache::Handle> ScriptCache::add(std::string_view text) {
  if (const auto known = find_text(text)) return *known;
  const lua::ScriptSource source = TRY(lua::parse_script(text));
  lua::Callable code = TRY(interpreter_.compile_script(source.code));
  if (unpinned_.size() >= kMostUnpinned) {
    by_sha_.erase(unpinned_.front().sha);
    by_text_.erase(unpinned_.front().text);
    bytes_ -= size_of(unpinned_.front());
    unpinned_.pop_front();
    ++evictions_;
  }
  const auto script =
      unpinned_.insert(unpinned_.end(), {std::string(text), sha1_hex(text), source.flags, std::move(code)});
  by_sha_.emplace(script->sha, script);
  by_text_.emplace(script->text, script);
  bytes_ += size_of(*script);
  return script;
}

void ScriptCache::touch(Handle script) {
  if (!script->pinned) unpinned_.splice(unpinned_.end(), unpinned_, script);
}

void ScriptCache::pin(Handle script) {
  if (!std::exchange(script->pinned, true)) pinned_.splice(pinned_.end(), unpinned_, script);
}

std::vector<std::string> ScriptCache::texts() const {
  std::vector<std::string> all;
  for (const Script& script : pinned_) all.push_back(script.text);
  for (const Script& script : unpinned_) {
    if (script.shared) all.push_back(script.text);
  }
  return all;
}

}  // namespace redoubt::server::scripting
