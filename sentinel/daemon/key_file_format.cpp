#include "sentinel/daemon/key_file_format.h"

#include "common/base/text.h"
#include "sentinel/daemon/journal_format.h"
#include "sentinel/messages/codec.h"

namespace redoubt::sentinel {
namespace {

constexpr std::string_view kKeysMagic = "redoubt-sentinel-keys";
constexpr int kKeysFormat = 1;

}  // namespace

void KeyFileIndex::replace(Span& old, Span line) {
  live_bytes_ += line.size - old.size;
  old = line;
}

void KeyFileIndex::note(const KeyRecord& record, Span line) {
  if (record.era) replace(era_, line);
  if (record.value) replace(keys_[record.value->name].values[record.value->write], line);
  if (!record.key && !record.forgotten) return;
  const std::string& name = record.key ? record.key->name : *record.forgotten;
  const std::vector<WriteId> needed = record.key ? record.key->values() : std::vector<WriteId>();
  Key& key = keys_[name];
  replace(key.state, record.key ? line : Span{});
  std::erase_if(key.values, [&](const auto& value) {
    const bool is_dead = std::ranges::count(needed, value.first) == 0;
    if (is_dead) live_bytes_ -= value.second.size;
    return is_dead;
  });
  if (!record.key) keys_.erase(name);
}

void KeyFileIndex::for_each_line(const std::function<void(Span&)>& visit) {
  visit(era_);
  for (auto& [name, key] : keys_) {
    for (auto& [write, line] : key.values) visit(line);
    visit(key.state);
  }
}

std::string key_file_heading(const SentinelId& id) {
  return fmt::format("{} {} {}\n", kKeysMagic, kKeysFormat, id.text);
}

std::string key_file_line(const KeyRecord& record) { return checked_line(encode(record)); }

Result<KeyFileContents> parse_key_file(std::string_view text) {
  const Error damaged =
      error("it is damaged; move it and sentinel.state away, then admit this sentinel with SENTINEL VOTER REPLACE");
  std::string_view rest = text;
  const std::vector<std::string> heading = split_words(take_line(rest)).value_or(std::vector<std::string>());
  if (heading.size() < 2 || heading[0] != kKeysMagic) return damaged;
  if (parse_integer(heading[1]) != kKeysFormat) {
    return error("it is in format {}, and this release reads {}", escape_controls(heading[1]), kKeysFormat);
  }
  if (heading.size() != 3 || text[text.size() - rest.size() - 1] != '\n') return damaged;
  KeyFileContents contents{.id = {heading[2]}, .end = text.size() - rest.size()};
  while (!rest.empty()) {
    const std::string_view tail = rest;
    const std::string_view line = take_line(rest);
    const std::optional<std::string_view> json = checked_text(line);
    if (!json || line.size() == tail.size()) {
      if (tail.find(sync_mark()) != std::string_view::npos) return damaged;
      break;
    }
    KeyRecord record = TRY(decode_key_record(*json));
    const auto& [era, value, key, forgotten] = record;
    if (era.has_value() + value.has_value() + key.has_value() + forgotten.has_value() > 1) return damaged;
    contents.index.note(record, {contents.end, line.size() + 1});
    if (!contents.saved.replay(std::move(record))) return damaged;
    contents.end += line.size() + 1;
  }
  return contents;
}

}  // namespace redoubt::sentinel
