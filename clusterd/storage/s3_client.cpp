#include "clusterd/storage/s3_client.h"

#include <curl/curl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "common/base/crypto.h"
#include "common/base/random.h"
#include "common/base/split.h"
#include "common/base/text.h"
#include "common/http/client.h"

namespace redoubt::clusterd::s3 {

namespace {

constexpr Millis kPartingTimeout{1000};
constexpr Millis kFirstBackoff{100};
constexpr Millis kRetryPeriod{3000};
constexpr std::size_t kLargestBody = 32 << 20;
constexpr std::size_t kIdleConnections = 16;
constexpr long kTransferBuffer = 256 << 10;

// libcurl 7.88 signs the path and query as they are written. So they are written in canonical form: sorted, with
// every reserved character encoded, and with "=" even after a name that has no value.
std::string canonical_url(const S3Settings& settings, const Request& request) {
  std::string url = settings.bucket_url;
  const std::string key = request.name.empty() ? "" : settings.prefix + request.name;
  for (const std::string_view part : split(key, '/')) url += '/' + http::url_encode(part);
  char separator = '?';
  for (const auto& [name, value] : request.query)
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, http::url_encode(value));
  return url;
}

bool carries_body(const Request& request) { return request.method == "PUT" || request.method == "POST"; }

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList header_list(const S3Settings& settings, const Request& request) {
  std::vector<std::string> lines = request.headers;
  // S3 requires this one, which libcurl 7.88 does not add. The service checks the body against it.
  lines.push_back("x-amz-content-sha256: " + sha256_hex(request.body));
  if (!settings.session_token.empty()) lines.push_back("x-amz-security-token: " + settings.session_token);
  if (carries_body(request)) lines.emplace_back("Content-Type: application/octet-stream");
  curl_slist* list = nullptr;
  for (const std::string& line : lines) {
    list = curl_slist_append(list, line.c_str());
    REDOUBT_CHECK(list != nullptr);
  }
  return {list, curl_slist_free_all};
}

std::size_t take_body(char* bytes, std::size_t, std::size_t size, void* response) {
  std::string& body = static_cast<Response*>(response)->body;
  if (body.size() + size > kLargestBody) return 0;
  body.append(bytes, size);
  return size;
}

std::size_t take_header(char* bytes, std::size_t, std::size_t size, void* response) {
  constexpr std::size_t kMostHeaders = 200;
  auto& headers = static_cast<Response*>(response)->headers;
  const std::string_view line(bytes, size);
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos && headers.size() < kMostHeaders)
    headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  return size;
}

bool may_pass(const Response& response) {
  if (response.status / 100 == 2) return response.fault.has_value();
  return (response.status >= 500 && response.status != 501 && response.status != 507) || response.status == 429 ||
         response.status == 408 || response.has_code("RequestTimeout");
}

}  // namespace

// A transfer has a multi handle to itself, because that can wait for the stop signal as well as for its socket.
class Client::Connection {
 public:
  Connection() { REDOUBT_CHECK(multi_ != nullptr && easy_ != nullptr); }
  Connection(const Connection&) = delete;
  ~Connection() {
    curl_easy_cleanup(easy_);
    curl_multi_cleanup(multi_);
  }

  Result<Response> exchange(const S3Settings& settings, const Request& request, int stop_signal) {
    Response response;
    const HeaderList headers = header_list(settings, request);
    curl_easy_reset(easy_);
    detail_[0] = '\0';
    set_service(settings);
    set_request(request);
    set(CURLOPT_URL, canonical_url(settings, request).c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_WRITEFUNCTION, take_body);
    set(CURLOPT_WRITEDATA, &response);
    set(CURLOPT_HEADERFUNCTION, take_header);
    set(CURLOPT_HEADERDATA, &response);

    const CURLcode outcome = run(request.silence, request.parting ? -1 : stop_signal);
    if (outcome == CURLE_OPERATION_TIMEDOUT && detail_[0] == '\0')
      return error("no answer from {} for {} seconds", settings.bucket_url, request.silence.count());
    if (outcome == CURLE_WRITE_ERROR) return error("the answer from {} is too large", settings.bucket_url);
    if (outcome != CURLE_OK) {
      return error("no answer from {}: {}{}", settings.bucket_url,
                   detail_[0] == '\0' ? curl_easy_strerror(outcome) : trim(detail_),
                   outcome == CURLE_PEER_FAILED_VERIFICATION ? "; AWS_CA_BUNDLE names the authorities to trust" : "");
    }
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &response.status);
    // Completing an upload can fail after its 200 has been sent.
    if (response.status / 100 != 2 || request.method == "POST") response.fault = parse_fault(response.body);
    return response;
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_, option, value);
  }

  void set_service(const S3Settings& settings) {
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Or giving up would wait for a name server that does not answer.
    set(CURLOPT_ERRORBUFFER, detail_);
    set(CURLOPT_USERAGENT, "redoubt-clusterd");
    set(CURLOPT_BUFFERSIZE, kTransferBuffer);
    set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", settings.region).c_str());
    set(CURLOPT_USERNAME, settings.access_key.c_str());
    set(CURLOPT_PASSWORD, settings.secret_key.c_str());
    if (!settings.ca_bundle.empty()) set(CURLOPT_CAINFO, settings.ca_bundle.c_str());
  }

  void set_request(const Request& request) {
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (carries_body(request)) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    }
    if (request.parting) set(CURLOPT_TIMEOUT_MS, long{kPartingTimeout.count()});
  }

  curl_off_t bytes_moved() const {
    curl_off_t sent = 0;
    curl_off_t received = 0;
    curl_easy_getinfo(easy_, CURLINFO_SIZE_UPLOAD_T, &sent);
    curl_easy_getinfo(easy_, CURLINFO_SIZE_DOWNLOAD_T, &received);
    return sent + received;
  }

  // libcurl's own limit is a least speed, which the odd space that keeps a slow answer alive does not reach.
  CURLcode run(Seconds silence, int stop_signal) {
    if (curl_multi_add_handle(multi_, easy_) != CURLM_OK) return CURLE_FAILED_INIT;
    curl_waitfd stop{.fd = stop_signal, .events = CURL_WAIT_POLLIN};
    int running = 1;
    curl_off_t moved = 0;
    Instant deadline = monotonic_now() + silence;
    while (stop.revents == 0 && curl_multi_perform(multi_, &running) == CURLM_OK && running > 0) {
      if (const curl_off_t total = bytes_moved(); std::exchange(moved, total) != total)
        deadline = monotonic_now() + silence;
      if (monotonic_now() >= deadline) break;
      if (curl_multi_poll(multi_, &stop, stop_signal < 0 ? 0 : 1, 1000, nullptr) != CURLM_OK) break;
    }
    int queued = 0;
    const CURLMsg* done = curl_multi_info_read(multi_, &queued);
    const CURLcode outcome = done != nullptr ? done->data.result : CURLE_OPERATION_TIMEDOUT;
    curl_multi_remove_handle(multi_, easy_);
    return outcome;
  }

  CURLM* multi_ = curl_multi_init();
  CURL* easy_ = curl_easy_init();
  char detail_[CURL_ERROR_SIZE] = {};
};

Result<std::shared_ptr<Client>> Client::create(S3Settings settings) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) return error("cannot start libcurl: {}", curl_easy_strerror(started));
  Descriptor stop_signal(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!stop_signal) return errno_error("cannot make an event descriptor");
  return std::make_shared<Client>(std::move(settings), std::move(stop_signal));
}

Client::Client(S3Settings settings, Descriptor stop_signal)
    : settings_(std::move(settings)), stop_signal_(std::move(stop_signal)) {}

Client::~Client() = default;

Result<Response> Client::send(const Request& request) {
  if (!request.parting) TRY(check_running());
  const Instant began = monotonic_now();
  for (Millis backoff = kFirstBackoff;; backoff *= 2) {
    std::unique_ptr<Connection> connection = borrow();
    Result<Response> response = connection->exchange(settings_, request, stop_signal_.get());
    if (response) give_back(std::move(connection));
    if (request.parting || (response && !may_pass(*response))) return response;
    TRY(check_running());
    // A large part may be slow to fail, and still deserves a second try. A silence has had its time already.
    const Micros spent = monotonic_now() - began;
    const bool owed_a_retry = backoff == kFirstBackoff && (response.ok() || spent < request.silence);
    if (spent + backoff > kRetryPeriod && !owed_a_retry) return response;
    TRY(check_running(backoff + Millis(Random(random_seed()).below(backoff.count() / 2))));
  }
}

Result<Response> Client::demand(const Request& request) {
  Response response = TRY(send(request));
  if (!response.succeeded()) return explain(response);
  return response;
}

Error Client::explain(const Response& refusal) const {
  const Fault fault = refusal.fault.value_or(Fault());
  const std::string& code = fault.code;
  if (code == "InvalidAccessKeyId") return error("wrong credentials: AWS_ACCESS_KEY_ID is not known ({})", code);
  if (code == "SignatureDoesNotMatch")
    return error("wrong credentials: AWS_SECRET_ACCESS_KEY does not match ({})", code);
  if (code == "ExpiredToken" || code == "InvalidToken" || code == "InvalidTokenId")
    return error("wrong credentials: AWS_SESSION_TOKEN has expired or is not valid ({})", code);
  if (code == "AccessDenied") return error("the credentials do not allow it ({}: {})", code, fault.message);
  if (code == "NoSuchBucket") return error("bucket {} does not exist ({})", settings_.bucket, code);
  if (code == "RequestTimeTooSkewed") return error("this host's clock is too far from the service's ({})", code);
  const std::string region =
      fault.region.empty() ? escape_controls(refusal.header("x-amz-bucket-region")) : fault.region;
  if (!region.empty() && region != settings_.region && (refusal.status / 100 == 3 || refusal.status == 400))
    return error("bucket {} is in region {}, not {}: set AWS_REGION", settings_.bucket, region, settings_.region);
  if (refusal.status / 100 == 3)
    return error("{} answered with a redirect ({}), which is not followed", settings_.bucket_url, refusal.status);
  if (code.empty()) return error("{} answered {}", settings_.bucket_url, refusal.status);
  return error("the service answered {} ({}: {})", refusal.status, code, fault.message);
}

Error Client::failure(std::string_view verb, std::string_view name, const Error& cause) const {
  return error("cannot {} s3://{}/{}{}: {}", verb, settings_.bucket, settings_.prefix, name, cause.message);
}

void Client::interrupt() { ::eventfd_write(stop_signal_.get(), 1); }

Status Client::check_running(Millis wait) const {
  pollfd stop{.fd = stop_signal_.get(), .events = POLLIN};
  if (::poll(&stop, 1, static_cast<int>(wait.count())) > 0) return error("the daemon is stopping");
  return {};
}

std::unique_ptr<Client::Connection> Client::borrow() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<Connection>();
  std::unique_ptr<Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

void Client::give_back(std::unique_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kIdleConnections) idle_.push_back(std::move(connection));
}

}  // namespace redoubt::clusterd::s3
