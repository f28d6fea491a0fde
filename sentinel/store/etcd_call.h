// One request to etcd at a time. When etcd asks for a login, or the token has expired, it logs in and asks again.
#pragma once

#include "sentinel/io/io.h"

namespace redoubt::sentinel {

class EtcdCall;

// Shared by all of a sentinel's calls.
struct EtcdLogin {
  std::string user;
  std::string password;
  std::string token;
  std::string refusal;  // Of the last attempt.
  Instant refused_at;
  std::vector<EtcdCall*> waiting;  // For the one login under way, which the first of them makes.
};

class EtcdCall {
 public:
  struct Answer {
    enum class Kind {
      kDone,
      kRefused,  // By etcd itself, as when it is full. The request had no effect.
      kDenied,   // The same, for want of a login or a permission.
      kFailed,   // Its effect is not known.
    };
    Kind kind = Kind::kDone;
    std::string text;  // The body, or what went wrong.
  };
  using Then = std::function<void(const Answer&)>;

  EtcdCall(Io& io, EtcdLogin& login);

  void post(std::string member, std::string_view path, std::string body, Then then);
  bool in_use() const { return then_ != nullptr; }

 private:
  void send();
  void on_arrival(const Arrival& arrival);
  void log_in();
  void on_login(const Answer& answer);
  void resume(const Answer& login);
  void finish(const Answer& answer) { std::exchange(then_, nullptr)(answer); }

  Io& io_;
  EtcdLogin& login_;
  Channel channel_;
  std::string member_;
  std::string path_;
  std::string body_;
  Then then_;
  std::string received_;
  std::string token_sent_;
  enum class Step { kFirstTry, kLogin, kSecondTry } step_ = Step::kFirstTry;
};

inline Refusal etcd_was_late() { return unavailable("etcd did not answer in time"); }

inline Refusal etcd_failed(const EtcdCall::Answer& answer) {
  const bool is_refused = answer.kind != EtcdCall::Answer::Kind::kFailed;
  return unavailable("etcd {}: {}", is_refused ? "refused the write" : "failed", answer.text);
}

}  // namespace redoubt::sentinel
