// P-256 keys and X.509 certificates, as values that share what they hold. Nothing here touches a file or a clock.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"

struct evp_pkey_st;
struct x509_st;

namespace redoubt::certs {

class Key {
 public:
  static Result<Key> make();
  static Result<Key> parse(std::string_view pem);

  std::string pem() const;
  evp_pkey_st* native() const { return key_.get(); }

 private:
  explicit Key(evp_pkey_st* owned);
  std::shared_ptr<evp_pkey_st> key_;
};

class Certificate {
 public:
  explicit Certificate(x509_st* owned);
  static Result<Certificate> parse(std::string_view pem);  // The first, if there are several.

  std::string pem() const;
  std::string name() const;
  // The SHA-256 of its public key, in hex. It outlasts a renewal.
  std::string key_digest() const;
  UnixMillis begins_at() const;
  UnixMillis expires_at() const;
  bool names(const std::string& host) const;
  bool is_for(const Key& key) const;
  bool is_signed_by(const Certificate& authority) const;
  x509_st* native() const { return certificate_.get(); }

 private:
  std::shared_ptr<x509_st> certificate_;
};

struct Authority {
  Key key;
  Certificate certificate;
};

struct Subject {
  std::string name;
  std::vector<std::string> hosts;  // Names and IP addresses. With none, it is good only for a client.
};

// A certificate begins a while before `from`, for the sake of clocks that are behind.
struct Validity {
  UnixMillis from;
  Seconds lifetime;
};

bool is_ip_address(const std::string& host);
bool is_certifiable(const std::string& host);

// Those of one name and key stand in for each other.
Result<Certificate> certify_authority(const std::string& name, const Key& key, Validity validity);
Result<Certificate> certify(const Subject& subject, const Key& key, Validity validity, const Authority& authority);

}  // namespace redoubt::certs
