// The pulses of another member. Between them, a byte also says how much time passes.
#include "server/protocol/pulse.h"

#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() { return {"qaQsaax", "aaaaqx"}; }

bool run(std::string_view input) {
  server::Pulse pulse({});
  Instant now{Seconds(1)};
  pulse.set_pace({static_cast<server::Pulse::Rate>(input.size() % 3)}, now);
  pulse.on_open(now);
  for (const char byte : input) {
    pulse.on_time(now += Millis(static_cast<unsigned char>(byte) % 64));
    REDOUBT_CHECK(pulse.next_time() > now);
    pulse.on_input({&byte, 1}, now);
    REDOUBT_CHECK(!pulse.contact().is_missed() && pulse.contact().round_trip >= Micros::zero());
    REDOUBT_CHECK(pulse.take_output().size() <= 3);
  }
  return true;
}

}  // namespace redoubt::fuzz
