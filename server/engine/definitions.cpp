#include "server/engine/definitions.h"

#include <algorithm>

namespace redoubt::server {

StoredDefinitions Definitions::save() const {
  StoredDefinitions stored;
  for (const DefinitionKind& kind : kinds_) stored.emplace(kind.field, kind.texts());
  return stored;
}

Status Definitions::restore(const StoredDefinitions& stored) {
  std::vector<std::function<void()>> steps;
  for (const DefinitionKind& kind : kinds_) {
    const auto found = stored.find(kind.field);
    steps.push_back(TRY(kind.prepare_restore(found == stored.end() ? std::span<const std::string>() : found->second)));
  }
  for (const auto& step : steps) step();
  return {};
}

void Definitions::rebuild(FunctionRef<void(resp::Argv)> emit, bool for_move) const {
  for (const DefinitionKind& kind : kinds_) {
    if (for_move && !kind.moves_with_slots) continue;
    for (const std::string& text : kind.texts()) {
      const std::vector<std::string> words = kind.command_for(text);
      emit(std::vector<std::string_view>(words.begin(), words.end()));
    }
  }
}

bool Definitions::hold_data() const {
  return std::ranges::any_of(kinds_,
                             [](const DefinitionKind& kind) { return kind.counts_as_data && !kind.texts().empty(); });
}

std::map<std::string, std::string> Definitions::removals() const {
  std::map<std::string, std::string> all;
  for (const DefinitionKind& kind : kinds_) {
    if (!kind.removals) continue;
    for (auto& [name, commands] : kind.removals()) all[fmt::format("{} {}", kind.field, name)] = std::move(commands);
  }
  return all;
}

bool Definitions::receive_note(std::string_view note) const {
  return std::ranges::any_of(note_readers_, [&](const auto& read) { return read(note); });
}

}  // namespace redoubt::server
