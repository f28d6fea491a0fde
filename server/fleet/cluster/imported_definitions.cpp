#include "server/fleet/cluster/imported_definitions.h"

#include "common/base/check.h"
#include "common/base/log.h"
#include "common/resp/request_parser.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kImportedHeading = "redoubt-imported ";
constexpr std::string_view kNotImportedHeading = "redoubt-not-imported ";

}  // namespace

ImportedDefinitions::ImportedDefinitions(Definitions& definitions, const MoveServices& services) : services_(services) {
  const auto restore = [this](std::span<const std::string> names) {
    names_ = std::set<std::string>(names.begin(), names.end());
  };
  definitions.add({.field = "redoubt-imported",
                   .texts = [this] { return std::vector<std::string>(names_.begin(), names_.end()); },
                   .prepare_restore = restoring_with(restore),
                   .command_for =
                       [](const std::string& name) {
                         return std::vector<std::string>{"PING", std::string(kImportedHeading) + name};
                       }});
  definitions.add_note_reader([this](std::string_view note) { return receive(note); });
}

void ImportedDefinitions::record(FunctionRef<void()> apply) {
  const auto before = services_.definitions.removals();
  apply();
  const auto after = services_.definitions.removals();
  for (const auto& [name, removal] : after) {
    if (!before.contains(name)) announce(kImportedHeading, name);
  }
  for (const std::string& name : std::set(names_)) {
    if (!after.contains(name)) announce(kNotImportedHeading, name);
  }
}

void ImportedDefinitions::keep() {
  for (const std::string& name : std::set(names_)) announce(kNotImportedHeading, name);
}

void ImportedDefinitions::remove() {
  if (names_.empty()) return;
  record([this] {
    for (const auto& [name, removal] : services_.definitions.removals()) {
      if (names_.contains(name)) run(removal);
    }
  });
}

bool ImportedDefinitions::receive(std::string_view note) {
  if (note.starts_with(kImportedHeading)) {
    names_.emplace(note.substr(kImportedHeading.size()));
  } else if (note.starts_with(kNotImportedHeading)) {
    names_.erase(std::string(note.substr(kNotImportedHeading.size())));
  } else {
    return false;
  }
  return true;
}

void ImportedDefinitions::announce(std::string_view heading, std::string_view name) {
  const std::string note = std::string(heading).append(name);
  run(resp::encode_request({"PING", note}));
}

void ImportedDefinitions::run(std::string_view requests) {
  Client client(services_.clients, Origin::kStream);
  resp::RequestParser parser;
  while (!requests.empty()) {
    std::vector<std::string_view> command;
    const Result<std::size_t> size = parser.parse(requests, command, resp::kNoLimits);
    REDOUBT_CHECK(size && *size > 0);
    if (services_.dispatcher.execute(client, command) != Dispatcher::Outcome::kAnswered) {
      log::warn("{} failed for a definition that a move brought", command.front());
    }
    requests.remove_prefix(*size);
  }
}

}  // namespace redoubt::server
