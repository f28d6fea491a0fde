#include "common/os/unix_socket_settings.h"

#include <charconv>

namespace redoubt::os {

config::Binding file_mode(unsigned& variable, unsigned least) {
  const auto set = [&variable, least](std::string_view text) -> Status {
    unsigned mode = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), mode, 8);
    if (failure != std::errc() || end != text.data() + text.size() || mode < least || mode > 0777) {
      return error("argument must be an octal mode between {:o} and 777", least);
    }
    variable = mode;
    return {};
  };
  return {.get = [&variable] { return fmt::format("{:o}", variable); }, .set = set};
}

void declare_settings(config::Settings& settings, UnixSocketOptions& options) {
  settings.add({.name = "unixsocket",
                .value = config::text(options.path),
                .help = "The path of a Unix socket for clients. A relative one is from `dir`.",
                .startup_only = true});
  settings.add({.name = "unixsocketperm",
                .value = file_mode(options.mode, 0),
                .help = "The mode of `unixsocket`, in octal; 0 leaves it to the umask.",
                .startup_only = true});
  settings.add({.name = "unixsocketgroup",
                .value = config::text(options.group),
                .help = "The group that owns `unixsocket`; empty means that of the process.",
                .startup_only = true});
}

}  // namespace redoubt::os
