#include "server/engine/info.h"

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::server {

void InfoWriter::line(std::string_view name, std::string_view value) {
  text_ += fmt::format("{}:{}\r\n", escape_controls(name), escape_controls(value));
}

void Info::add(std::string_view section, std::function<void(InfoWriter&)> write) {
  const auto found = std::ranges::find(sections_, section, &Section::title);
  (found == sections_.end() ? sections_.emplace_back(Section{section}) : *found).writers.push_back(std::move(write));
}

std::string Info::render(std::span<const std::string_view> wanted) const {
  const auto asked = [&](std::string_view name) {
    return std::ranges::any_of(wanted, [&](std::string_view word) { return equals_ignore_case(word, name); });
  };
  const bool all = asked("all") || asked("everything");
  const bool defaults = wanted.empty() || asked("default");
  std::string text;
  InfoWriter writer(text);
  for (const Section& section : sections_) {
    if (!all && !(defaults && section.by_default) && !asked(section.title)) continue;
    text += fmt::format("{}# {}\r\n", text.empty() ? "" : "\r\n", section.title);
    for (const auto& write : section.writers) write(writer);
  }
  return text;
}

}  // namespace redoubt::server
