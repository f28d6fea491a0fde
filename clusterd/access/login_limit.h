// Limits how fast one host can guess tokens. A host past the limit may still use the tokens that it has already used,
// so one broken script does not lock out everything beside it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/time.h"

namespace redoubt::clusterd {

class LoginLimit {
 public:
  static constexpr int kFailures = 20;
  static constexpr Seconds kWindow{60};

  bool allows(const std::string& host, const std::string& token_hash, Instant now) const;
  void note_failure(const std::string& host, Instant now);
  void note_success(const std::string& host, const std::string& token_hash);

 private:
  struct Failures {
    Instant since;
    int count = 0;
  };

  std::map<std::string, Failures> failures_;
  std::set<std::pair<std::string, std::string>> proven_;
};

}  // namespace redoubt::clusterd
