// Signed requests to one bucket, through libcurl, with retries.
// - Any number of threads may send at once. Each borrows a connection, which is kept for the next.
// - A request may reach the service more than once.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/storage/s3_replies.h"
#include "clusterd/storage/s3_settings.h"
#include "common/base/files.h"

namespace redoubt::clusterd::s3 {

struct Request {
  std::string method = "GET";
  std::string name;  // Below the prefix. Empty for the bucket itself.
  Query query;
  std::vector<std::string> headers;
  std::string_view body;
  Seconds silence{10};   // How long no byte may pass, connecting included.
  bool parting = false;  // Tidying up: one brief try, which is made even after interrupt().
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::string body;
  std::optional<Fault> fault;

  bool succeeded() const { return status / 100 == 2 && !fault; }
  bool has_code(std::string_view code) const { return fault && fault->code == code; }
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

class Client {
 public:
  static Result<std::shared_ptr<Client>> create(S3Settings settings);
  Client(S3Settings settings, Descriptor stop_signal);
  ~Client();

  const S3Settings& settings() const { return settings_; }

  // Errors give only the cause. For send(), a refusal is a Response; for demand() it is an error too.
  Result<Response> send(const Request& request);
  Result<Response> demand(const Request& request);
  Error explain(const Response& refusal) const;
  Error failure(std::string_view verb, std::string_view name, const Error& cause) const;

  void interrupt();
  Status check_running(Millis wait = Millis(0)) const;  // Fails as soon as interrupt() has been called.

 private:
  class Connection;
  std::unique_ptr<Connection> borrow();
  void give_back(std::unique_ptr<Connection> connection);

  const S3Settings settings_;
  const Descriptor stop_signal_;  // Readable from interrupt() on.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace redoubt::clusterd::s3
