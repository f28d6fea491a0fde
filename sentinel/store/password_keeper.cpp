#include "sentinel/store/password_keeper.h"

#include <utility>

namespace redoubt::sentinel {
namespace {

constexpr Millis kReviewPeriod{250};

}  // namespace

PasswordKeeper::PasswordKeeper(Io& io, Store& store, Keyring& keyring)
    : io_(io), store_(store), keyring_(keyring), alarm_(io, [this] { review(); }) {
  alarm_.soon();
}

void PasswordKeeper::use(const std::vector<std::string>& secrets, std::function<void()> done) {
  keyring_.use(secrets);
  on_settled_ = std::move(done);
  settled_at_ = {};
  alarm_.soon();
}

void PasswordKeeper::review() {
  alarm_.after(kReviewPeriod);
  const Topology& topology = store_.topology();
  if (unanswered_ > 0 || (store_.ready() && topology.version == settled_at_)) return;
  std::vector<SealLogin> changes = survey();
  if (!changes.empty()) {
    saw_work_ = true;
    if (!topology.is_upgraded()) changes.clear();
    if (!store_.has_majority() && !changes.empty()) return;
  } else if (std::exchange(saw_work_, false)) {
    // If this sentinel missed the round that encrypted them, its last vote still holds them as they were.
    submit(Barrier{});
  }
  for (SealLogin& change : changes) submit(control::Propose{.change = std::move(change)});
  if (!changes.empty()) return;
  settled_at_ = topology.version;
  keyring_.settle();
  if (on_settled_) std::exchange(on_settled_, {})();
}

std::vector<SealLogin> PasswordKeeper::survey() {
  std::vector<SealLogin> changes;
  std::set<std::string> unreadable;
  for (const Group& group : store_.topology().groups) {
    bool is_readable = true;
    for_each_login(group, [&](const Login& login) {
      if (Login now = keyring_.reseal(login); now != login) changes.push_back({group.name, login, std::move(now)});
      is_readable &= keyring_.password_of(login).has_value();
    });
    if (is_readable) continue;
    unreadable.insert(group.name);
    if (unreadable_.contains(group.name)) continue;
    io_.warn(fmt::format(
        "The password stored for {} was encrypted under another fleet secret: put that one on the second line of the "
        "fleet secret's file for a moment{}",
        group.name, group.stock ? ", or give the password again with SENTINEL SET" : ""));
  }
  unreadable_ = std::move(unreadable);
  return changes;
}

void PasswordKeeper::submit(Request request) {
  ++unanswered_;
  store_.submit(std::move(request), Store::Route::kUsual, [this](const control::Outcome&) { --unanswered_; });
}

}  // namespace redoubt::sentinel
