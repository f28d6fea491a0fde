#include "proxy/fleet/directory.h"

#include <algorithm>
#include <list>
#include <utility>

#include "common/base/log.h"
#include "proxy/fleet/route_choice.h"
#include "proxy/fleet/sentinel_link.h"

namespace redoubt::proxy {

struct Directory::State {
  State(Directory& directory, net::EventLoop& event_loop, Options options)
      : owner(directory),
        loop(event_loop),
        configured(std::move(options.sentinels)),
        settings{std::move(options.name), std::move(options.user), std::move(options.password), options.tls},
        choice({settings.name, configured}, std::move(options.remembered)),
        relink(loop, [this] {
          link_to_sentinels();
          review();
        }) {}

  std::vector<const SentinelReport*> reports() const {
    std::vector<const SentinelReport*> all;
    all.reserve(links.size());
    for (const SentinelLink& link : links) all.push_back(&link.report());
    return all;
  }

  void link_to(const net::Address& address, bool is_configured) {
    if (std::ranges::any_of(links, [&](const SentinelLink& link) { return link.report().address == address; })) return;
    links.emplace_back(loop, settings, choice, address, is_configured, [this] { review(); });
  }

  void link_to_sentinels() {
    links.remove_if([&](const SentinelLink& link) {
      return !link.report().configured && std::ranges::find(voters, link.report().address) == voters.end();
    });
    for (const net::Address& address : configured) link_to(address, true);
    for (const net::Address& address : voters) link_to(address, false);
  }

  void announce(const tunnel::Routes& routes) {
    if (std::exchange(voters, routes.sentinels) != routes.sentinels) relink.soon();
    owner.changed(routes);
  }

  void review() {
    const std::vector<const SentinelReport*> all = reports();
    if (choice.review(all)) announce(*choice.routes());
    const std::optional<std::string> now = choice.trouble(all);
    if (!now || std::exchange(trouble, *now) == *now) return;
    if (trouble.empty()) {
      log::info("The sentinels give routes for {}", settings.name);
    } else {
      log::warn("No routes for {} from the sentinels: {}", settings.name, trouble);
    }
    owner.troubled(trouble);
  }

  Directory& owner;
  net::EventLoop& loop;
  std::vector<net::Address> configured;
  std::vector<net::Address> voters;
  SentinelLink::Settings settings;
  RouteChoice choice;
  std::list<SentinelLink> links;  // The configured ones are first.
  net::DeferredTask relink;       // Since a link cannot be destroyed while it reports.
  std::string trouble;
};

Directory::Directory(net::EventLoop& loop, Options options)
    : state_(std::make_unique<State>(*this, loop, std::move(options))) {}

Directory::~Directory() = default;

void Directory::start() {
  if (const std::optional<tunnel::Routes> remembered = state_->choice.routes()) state_->announce(*remembered);
  state_->link_to_sentinels();
}

std::size_t Directory::sentinels_reached() const { return state_->choice.sentinels_reached(state_->reports()); }

}  // namespace redoubt::proxy
