#include "cli/backup/libraries.h"

#include <vector>

#include "common/base/text.h"

namespace redoubt::cli {
namespace {

std::string field_of(const resp::Value& pairs, std::string_view name) {
  for (std::size_t i = 0; i + 1 < pairs.items.size(); i += 2) {
    if (pairs.items[i].text == name) return pairs.items[i + 1].text;
  }
  return "";
}

Result<std::map<std::string, std::string>> held_by(os::BlockingClient& server) {
  const resp::Value list = TRY(server.call({"FUNCTION", "LIST", "WITHCODE"}));
  std::map<std::string, std::string> code;
  for (const resp::Value& library : list.items)
    code[field_of(library, "library_name")] = field_of(library, "library_code");
  return code;
}

}  // namespace

std::string Libraries::name_of(std::string_view code) {
  constexpr std::string_view kName = "name=";
  std::string name;
  for (const std::string& word : split_words(code.substr(0, code.find('\n'))).value_or(std::vector<std::string>())) {
    if (to_lower(word).starts_with(kName)) name = word.substr(kName.size());
  }
  return name;
}

Status Libraries::check(os::BlockingClient& server) const {
  if (code_.empty()) return {};
  for (const auto& [name, code] : TRY(held_by(server))) {
    if (const auto ours = code_.find(name); ours != code_.end() && ours->second != code) {
      return error("{} holds another function library named {}, and a restore replaces nothing: delete it first",
                   to_string(server.address()), quote(name));
    }
  }
  return {};
}

Status Libraries::load(os::BlockingClient& server) const {
  for (const auto& [name, code] : code_) {
    const Result<resp::Value> loaded = server.call({"FUNCTION", "LOAD", code});
    if (!loaded && TRY(held_by(server))[name] != code) {
      return error("the function library {} was not restored: {}", quote(name), loaded.error().message);
    }
  }
  return {};
}

}  // namespace redoubt::cli
