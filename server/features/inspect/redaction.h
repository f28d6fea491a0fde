// Replaces the passwords and other secrets in a request, for MONITOR and the slow log.
#pragma once

#include <vector>

#include "common/config/settings.h"
#include "server/engine/command.h"

namespace redoubt::server {

class Redaction {
 public:
  // A note is the argument of a PING in a stream. Those that carry users hold password hashes.
  using IsSecretNote = bool (*)(std::string_view note);

  Redaction(const config::Settings& settings, IsSecretNote is_secret_note)
      : settings_(settings), is_secret_note_(is_secret_note) {}

  std::vector<std::string_view> apply(const Command& command, Argv argv) const;

 private:
  const config::Settings& settings_;
  IsSecretNote is_secret_note_;
};

}  // namespace redoubt::server
