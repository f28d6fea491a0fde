#include "proxy/commands/timeouts.h"

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::proxy {
namespace {

std::size_t timeout_position(const Command& command, Argv argv) {
  switch (command.timeout) {
    case TimeoutPlace::kNone:
      return 0;
    case TimeoutPlace::kFirstSeconds:
      return 1;
    case TimeoutPlace::kFifthSeconds:
      return 5;
    case TimeoutPlace::kLastSeconds:
    case TimeoutPlace::kLastMillis:
      return argv.size() - 1;
    case TimeoutPlace::kBlockOption:
      break;
  }
  const std::size_t option = find_stream_option(argv, "block");
  return option > 0 && option + 1 < argv.size() ? option + 1 : 0;
}

}  // namespace

bool may_block(const Command& command, Argv argv) { return timeout_position(command, argv) > 0; }

std::string with_time_left(const Command& command, Argv argv, Millis spent) {
  constexpr double kLongestSeconds =
      1e9;  // Beyond it the node may refuse the number, and the wait makes no difference.
  std::vector<std::string_view> changed(argv.begin(), argv.end());
  const std::size_t position = timeout_position(command, argv);
  std::string left;
  if (command.timeout == TimeoutPlace::kLastSeconds || command.timeout == TimeoutPlace::kFirstSeconds ||
      command.timeout == TimeoutPlace::kFifthSeconds) {
    const double seconds = parse_double(argv[position]).value_or(0);
    const double rest = std::max(seconds - std::chrono::duration<double>(spent).count(), 0.001);
    if (seconds > 0 && seconds < kLongestSeconds) left = fmt::format("{:.3f}", rest);
  } else if (const std::int64_t millis = parse_integer(argv[position]).value_or(0); millis > 0) {
    left = std::to_string(std::max<std::int64_t>(millis - spent.count(), 1));
  }
  if (position > 0 && !left.empty()) changed[position] = left;
  return resp::encode_request(changed);
}

}  // namespace redoubt::proxy
