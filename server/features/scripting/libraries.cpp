#include "server/features/scripting/libraries.h"

#include "common/base/text.h"

namespace redoubt::server::scripting {

Result<const Library*> Libraries::load(std::string_view text, bool replace, std::optional<lua::Deadline> deadline) {
  const lua::LibrarySource source = TRY(lua::parse_library(text));
  if (!replace && by_name_.contains(source.name)) return error("ERR Library '{}' already exists", source.name);
  std::vector<lua::Function> functions = TRY(interpreter_->load_library(source.code, deadline));
  const auto library =
      std::make_shared<const Library>(Library{interpreter_, source.name, std::string(text), std::move(functions)});
  TRY(add(library, replace));
  return library.get();
}

Status Libraries::add(std::shared_ptr<const Library> library, bool replace) {
  if (!replace && by_name_.contains(library->name)) return error("ERR Library {} already exists", library->name);
  absl::flat_hash_map<std::string, Found> added;
  for (const lua::Function& function : library->functions) {
    const std::optional<Found> rival = find_function(function.name);
    const bool is_new = added.try_emplace(to_lower(function.name), Found{library.get(), &function}).second;
    if (!is_new || (rival && rival->library->name != library->name)) {
      return error("ERR Function {} already exists", function.name);
    }
  }
  remove(library->name);
  functions_.merge(added);
  by_name_.emplace(library->name, library);
  return {};
}

bool Libraries::remove(std::string_view name) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return false;
  for (const lua::Function& function : found->second->functions) functions_.erase(to_lower(function.name));
  by_name_.erase(found);
  return true;
}

std::optional<Libraries::Found> Libraries::find_function(std::string_view name) const {
  const auto found = functions_.find(to_lower(name));
  return found == functions_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> Libraries::texts() const {
  std::vector<std::string> all;
  for (const auto& [name, library] : by_name_) all.push_back(library->text);
  return all;
}

std::size_t Libraries::memory_usage() const {
  std::size_t bytes = functions_.size() * (sizeof(lua::Function) + sizeof(decltype(functions_)::value_type));
  for (const auto& [name, library] : by_name_) bytes += sizeof(Library) + library->text.size();
  return bytes;
}

}  // namespace redoubt::server::scripting
