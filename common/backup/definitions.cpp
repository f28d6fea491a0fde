#include "common/backup/definitions.h"

#include <vector>

#include "common/base/text.h"

namespace redoubt::backup {
namespace {

std::string field_of(const resp::Value& pairs, std::string_view name) {
  for (std::size_t i = 0; i + 1 < pairs.items.size(); i += 2) {
    if (pairs.items[i].text == name) return pairs.items[i + 1].text;
  }
  return "";
}

Result<std::map<std::string, std::string>> libraries_of(const Server& server) {
  const resp::Value list = TRY(server.call({"FUNCTION", "LIST", "WITHCODE"}));
  std::map<std::string, std::string> code;
  for (const resp::Value& library : list.items)
    code[field_of(library, "library_name")] = field_of(library, "library_code");
  return code;
}

Status create_index(const Server& server, const std::vector<std::string>& words) {
  std::vector<std::string_view> request{"FT.CREATE"};
  request.insert(request.end(), words.begin(), words.end());
  const Result<resp::Value> created = server.run(request);
  if (created) return {};
  if (!created.error().message.ends_with("already exists")) return created.error();
  // Clients compare that error whole, so it cannot say whether the definition is the same.
  request.front() = "HASINDEX";
  request.insert(request.begin(), "REDOUBT");
  const Result<resp::Value> same = server.run(request);
  if (!same) return error("{}, and cannot be compared: {}", created.error().message, same.error().message);
  return same->integer == 1 ? Status() : error("{}, with another definition", created.error().message);
}

}  // namespace

std::string Definitions::library_name(std::string_view code) {
  constexpr std::string_view kName = "name=";
  std::string name;
  for (const std::string& word : split_words(code.substr(0, code.find('\n'))).value_or(std::vector<std::string>())) {
    if (to_lower(word).starts_with(kName)) name = word.substr(kName.size());
  }
  return name;
}

void Definitions::add_field(std::string_view name, std::string_view value) {
  if (name == kIndexField) indexes_.emplace(value);
}

Status Definitions::check_libraries(const Server& server) const {
  if (libraries_.empty()) return {};
  for (const auto& [name, code] : TRY(libraries_of(server))) {
    if (const auto ours = libraries_.find(name); ours != libraries_.end() && ours->second != code) {
      return error("{} holds another function library named {}, and a restore replaces nothing: delete it first",
                   server.name, quote(name));
    }
  }
  return {};
}

Status Definitions::load_libraries(const Server& server) const {
  for (const auto& [name, code] : libraries_) {
    const Result<resp::Value> loaded = server.call({"FUNCTION", "LOAD", code});
    if (!loaded && TRY(libraries_of(server))[name] != code) {
      return error("the function library {} was not restored: {}", quote(name), loaded.error().message);
    }
  }
  return {};
}

Status Definitions::create_indexes(const Server& server) const {
  for (const std::string& definition : indexes_) {
    const std::optional<std::vector<std::string>> words = split_words(definition);
    if (!words || words->empty()) return error("a search index's definition is damaged");
    if (const Status created = create_index(server, *words); !created) {
      return error("the search index {} was not restored: {}", quote(words->front()), created.error().message);
    }
  }
  return {};
}

}  // namespace redoubt::backup
