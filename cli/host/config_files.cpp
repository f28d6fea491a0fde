#include "cli/host/config_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/base/crypto.h"
#include "common/base/files.h"
#include "common/config/command_line.h"
#include "common/config/settings.h"
#include "common/config/statement.h"
#include "common/setup/install_file.h"

namespace redoubt::cli {
namespace {

using config::Statement;
using config::Statements;
using Notes = std::vector<std::string>;

constexpr const char* kProxyUser = "redoubt-proxy";  // At the sentinels.

Statements operator+(Statements first, const Statements& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string sentinel_list(const setup::HostRecord& record) {
  const net::Address own{record.settings.address, setup::kSentinelPort};
  std::string list = to_string(own);
  for (const net::Address& other : record.other_sentinels) {
    if (other != own) list += "," + to_string(other);
  }
  return list;
}

Statements every_daemon(const Folders& folders) {
  return {{"fleet-secret-file", {folders.fleet_secret()}},
          {"tls-ca-cert-file", {folders.host().authority()}},
          {"tls-cert-file", {folders.host().certificate()}},
          {"tls-key-file", {folders.host().key()}},
          {"tls-auth-clients", {"no"}},
          {"tls-cluster", {"yes"}}};
}

std::vector<std::string> bound_hosts(const setup::HostSettings& settings) {
  if (settings.address == "127.0.0.1" || settings.address == "localhost") return {settings.address};
  return {settings.address, "127.0.0.1"};
}

Statements every_member(const Folders& folders, const setup::HostSettings& settings) {
  Statements own{{"include", {folders.host().login()}},
                 {"bind", bound_hosts(settings)},
                 {"port", {"0"}},
                 {"host-name", {settings.name}}};
  if (!settings.zone.empty()) own.push_back({"availability-zone", {settings.zone}});
  return every_daemon(folders) + own;
}

Result<Statements> node_statements(const Folders& folders, const setup::HostRecord& record) {
  return every_member(folders, record.settings) +
         Statements{{"managed", {"yes"}},
                    {"sentinels", {sentinel_list(record)}},
                    {"maxmemory", {std::to_string(record.settings.node_memory)}}};
}

// The first sentinel founds the fleet once. If it lost its directory later, it would found a second.
Result<Statements> sentinel_statements(const Folders& folders, const setup::HostRecord& record) {
  const std::string password = TRY(config::read_secret("", folders.host().proxy_password()));
  return every_member(folders, record.settings) +
         Statements{{"tls-port", {std::to_string(setup::kSentinelPort)}},
                    {"peers", {sentinel_list(record)}},
                    {"join", {record.is_first && !record.has_served ? "no" : "yes"}},
                    {"user", {kProxyUser, "on", "#" + sha256_hex(password), "+sentinel|routes"}}};
}

Result<Statements> clusterd_statements(const Folders& folders, const setup::HostRecord& record) {
  return every_daemon(folders) + Statements{{"listen", {net::to_string({record.settings.address, setup::kApiPort})}},
                                            {"https", {"yes"}},
                                            {"sentinels", {sentinel_list(record)}},
                                            {"host-dir", {folders.host().path}}};
}

Statements proxy_statements(const setup::ProxyDirectory& directory, const setup::HostRecord& record,
                            std::uint16_t port) {
  Statement listen{"tls-listen"};
  for (const std::string& host : bound_hosts(record.settings)) listen.words.push_back(net::to_string({host, port}));
  Statements statements{listen,
                        {"sentinels", {sentinel_list(record)}},
                        {"sentinel-user", {kProxyUser}},
                        {"sentinel-pass-file", {directory.password()}},
                        {"tls-ca-cert-file", {directory.authority()}},
                        {"tls-cert-file", {directory.certificate()}},
                        {"tls-key-file", {directory.key()}},
                        {"tls-auth-clients", {"no"}},
                        {"tls-cluster", {"yes"}}};
  if (!record.settings.zone.empty()) statements.push_back({"availability-zone", {record.settings.zone}});
  return statements;
}

constexpr std::pair<const char*, Result<Statements> (*)(const Folders&, const setup::HostRecord&)> kConfigFiles[] = {
    {"node.conf", node_statements}, {"sentinel.conf", sentinel_statements}, {"clusterd.conf", clusterd_statements}};

std::string line_of(const Statement& statement) {
  std::string line = statement.name;
  for (const std::string& word : statement.words) line += " " + config::spell_word(word);
  return line + "\n";
}

std::string heading_of(std::string_view body) {
  return fmt::format("# Written by `redoubt host` ({}). Put your own settings in the file that includes this one.\n",
                     sha256_hex(body).substr(0, 12));
}

// The heading has a digest of the rest, by which an edit shows.
Status write_generated(const std::string& path, const std::string& body, Notes& notes) {
  const std::string heading = heading_of(body);
  if (const Result<std::string> present = read_file(path)) {
    if (*present == heading + body) return {};
    if (present->starts_with(heading)) {
      notes.push_back(fmt::format("{} has been edited, and was left as it is.", path));
      return {};
    }
    if (!present->starts_with(heading_of(present->substr(present->find('\n') + 1)))) {
      const std::string copy = fmt::format("{}.edited-{}", path, sha256_hex(*present).substr(0, 8));
      TRY(setup::install_file(copy, *present, 0640));
      notes.push_back(fmt::format("{} had been edited, and was replaced. The edited file is now {}.", path, copy));
    }
  }
  return setup::install_file(path, heading + body, 0640);
}

void note_overridden(const Statements& own, const Statements& generated, Notes& notes) {
  for (const Statement& statement : own) {
    const auto same = std::ranges::find(generated, statement.name, &Statement::name);
    const bool adds_up = statement.name == "include" || statement.name == "user";
    const bool differs = same != generated.end() && same->words != statement.words && !adds_up;
    if (!differs && statement.name != "requirepass") continue;
    notes.push_back(fmt::format("{}: this `{}` is now overridden. To keep it, move it to the end of that file.",
                                statement.origin, statement.name));
  }
}

Status include_generated(const std::string& path, const std::string& generated_path, const Statements& generated,
                         Notes& notes) {
  const std::string text = TRY(read_file(path));
  const Statements own = TRY(config::parse_conf(text, path));
  const Statement include{"include", {generated_path}};
  if (std::ranges::any_of(own, [&](const Statement& each) { return line_of(each) == line_of(include); })) return {};
  note_overridden(own, generated, notes);
  const std::string target = std::filesystem::canonical(path);
  return setup::install_file(
      target,
      fmt::format("{}\n# What `redoubt host` has set. It overrides the lines above, and lines below override it.\n{}",
                  text, line_of(include)),
      static_cast<unsigned>(std::filesystem::status(target).permissions()), target);
}

Status write_included(const std::string& own_path, const std::string& generated_path, const Statements& statements,
                      Notes& notes) {
  std::string body;
  for (const Statement& statement : statements) body += line_of(statement);
  TRY(write_generated(generated_path, body, notes));
  return include_generated(own_path, generated_path, statements, notes);
}

Status write_proxy_files(const Folders& folders, const setup::HostRecord& record, Notes& notes) {
  if (record.settings.proxies.empty()) return {};
  const setup::ProxyDirectory directory = folders.host().proxies();
  TRY(setup::install_file(directory.password(), TRY(read_file(folders.host().proxy_password())), 0640));
  for (const setup::HostProxy& proxy : record.settings.proxies) {
    const std::string own_path = fmt::format("{}/{}.conf", directory.path, proxy.name);
    if (std::error_code failure; !std::filesystem::exists(own_path, failure)) {
      TRY(setup::install_file(
          own_path,
          fmt::format("# For redoubt-proxy@{}.service. `redoubt-proxy --help` lists every setting.\n", proxy.name),
          0640));
    }
    TRY(write_included(own_path, fmt::format("{}/{}.conf", directory.generated(), proxy.name),
                       proxy_statements(directory, record, proxy.port), notes));
  }
  return {};
}

}  // namespace

Status check_config_files(const Folders& folders) {
  for (const auto& [name, statements_of] : kConfigFiles) {
    const std::string path = folders.etc() + "/" + name;
    for (const Statement& statement : TRY(config::parse_conf(TRY(read_file(path)), path))) {
      if (statement.name != "dir" && statement.name != "replicaof" && statement.name != "slaveof") continue;
      return error("{}: `{}` shows that this host was set up by hand. Take that line out, or go on by hand",
                   statement.origin, statement.name);
    }
  }
  return {};
}

Result<Notes> write_config_files(const Folders& folders, const setup::HostRecord& record) {
  Notes notes;
  for (const auto& [name, statements_of] : kConfigFiles) {
    const Statements statements = TRY(statements_of(folders, record));
    TRY(write_included(folders.etc() + "/" + name, folders.host().path + "/" + name, statements, notes));
  }
  TRY(write_proxy_files(folders, record, notes));
  TRY(write_generated(folders.host().path + "/node.env", "PORT_FLAG=--tls-port\n", notes));
  return notes;
}

}  // namespace redoubt::cli
