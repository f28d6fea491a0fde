#include "common/tls/startup.h"

namespace redoubt::tls {

std::unique_ptr<Context> load_for_daemon(net::EventLoop& loop, const Options& options, bool serves) {
  auto context = or_throw(Context::load(options, serves ? Context::Use::kServingToo : Context::Use::kDialling));
  context->follow_files(loop);
  return context;
}

}  // namespace redoubt::tls
