#include "clusterd/storage/s3_store.h"

#include <algorithm>

#include "clusterd/storage/object_name.h"
#include "clusterd/storage/s3_client.h"
#include "common/base/random.h"

namespace redoubt::clusterd {

namespace {

constexpr std::uint64_t kRangeBytes = 8 << 20;
constexpr Seconds kCompletionSilence{30};  // The service may be joining thousands of parts.
constexpr char kUploadMarkHeader[] = "x-amz-meta-redoubt-upload";

s3::Request abort_request(const std::string& name, const std::string& upload_id) {
  return {.method = "DELETE", .name = name, .query = {{"uploadId", upload_id}}};
}

class MultipartUpload final : public Upload {
 public:
  MultipartUpload(std::shared_ptr<s3::Client> client, std::string name)
      : client_(std::move(client)), name_(std::move(name)) {}

  ~MultipartUpload() override {
    if (id_.empty()) return;
    s3::Request request = abort_request(name_, id_);
    request.parting = true;
    (void)client_->send(request);  // If this fails, clear_unfinished() frees the parts later.
  }

  Status begin() { return attempt(&MultipartUpload::create); }

  Status write(std::string_view bytes) override {
    TRY(attempt(&MultipartUpload::check_running));
    while (!bytes.empty()) {
      const std::size_t full = s3_part_size(etags_.size());
      const std::string_view piece = bytes.substr(0, full - part_.size());
      part_.reserve(full);
      part_ += piece;
      bytes.remove_prefix(piece.size());
      if (part_.size() == full) TRY(attempt(&MultipartUpload::send_part));
    }
    return {};
  }

  Status finish() override {
    if (!part_.empty() || etags_.empty()) TRY(attempt(&MultipartUpload::send_part));
    return attempt(&MultipartUpload::complete);
  }

 private:
  // The first failure is final, so an object can never be completed with a hole in it.
  Status attempt(Status (MultipartUpload::*step)()) {
    TRY(outcome_);
    if (const Status done = (this->*step)(); !done) outcome_ = client_->failure("write", name_, done.error());
    return outcome_;
  }

  Status check_running() { return client_->check_running(); }

  Status create() {
    const s3::Response response = TRY(client_->demand({.method = "POST",
                                                       .name = name_,
                                                       .query = {{"uploads", ""}},
                                                       .headers = {fmt::format("{}: {}", kUploadMarkHeader, mark_)}}));
    id_ = TRY(s3::parse_upload_id(response.body));
    return {};
  }

  Status send_part() {
    const s3::Query query{{"partNumber", std::to_string(etags_.size() + 1)}, {"uploadId", id_}};
    const s3::Response response = TRY(client_->demand({.method = "PUT", .name = name_, .query = query, .body = part_}));
    etags_.push_back(response.header("etag"));
    part_.clear();
    return {};
  }

  Status complete() {
    const std::string parts = s3::list_of_parts(etags_);
    const s3::Response response = TRY(client_->send(
        {.method = "POST", .name = name_, .query = {{"uploadId", id_}}, .body = parts, .silence = kCompletionSilence}));
    const bool confirmed = response.succeeded() && s3::confirms_completion(response.body);
    if (!confirmed && !is_in_place())
      return response.succeeded() ? error("the service did not confirm the upload") : client_->explain(response);
    id_.clear();
    return {};
  }

  // If the answer to a completion is lost, the retry finds no such upload, although the object is there.
  bool is_in_place() const {
    const Result<s3::Response> head = client_->demand({.method = "HEAD", .name = name_});
    return head && head->header(kUploadMarkHeader) == mark_;
  }

  std::shared_ptr<s3::Client> client_;
  std::string name_;
  std::string mark_ = random_hex(32);
  std::string id_;  // Empty unless there is an upload to abort.
  std::string part_;
  std::vector<std::string> etags_;
  Status outcome_;
};

// Fetches whole ranges, so that no connection is held open while the caller is slow.
class RangedDownload {
 public:
  RangedDownload(std::shared_ptr<s3::Client> client, std::string name)
      : client_(std::move(client)), name_(std::move(name)) {}

  Status fetch() {
    range_ = std::string();
    taken_ = 0;
    Result<s3::Response> response = client_->send(
        {.name = name_, .headers = {fmt::format("Range: bytes={}-{}", fetched_, fetched_ + kRangeBytes - 1)}});
    if (response && response->has_code("NoSuchKey")) return missing_object(name_);
    const Status accepted = response ? accept(*response) : response.error();
    if (!accepted) return client_->failure("read", name_, accepted.error());
    return {};
  }

  Result<std::size_t> read(std::span<char> room) {
    if (taken_ == range_.size() && fetched_ < size_) TRY(fetch());
    const std::size_t size = range_.copy(room.data(), room.size(), taken_);
    taken_ += size;
    return size;
  }

 private:
  Status accept(s3::Response& response) {
    const bool first = fetched_ == 0;
    const bool past_the_end = response.status == 416;
    if (first && past_the_end) return {};  // An empty object has no ranges.
    if (!response.succeeded() && !past_the_end) return client_->explain(response);
    if (first) etag_ = response.header("etag");
    if (past_the_end || response.header("etag") != etag_) return error("it was replaced while it was being read");
    if (first && response.status == 200) {
      size_ = response.body.size();
    } else {
      const std::optional<s3::ContentRange> range = s3::parse_content_range(response.header("content-range"));
      if (!range || range->first != fetched_ || response.body.empty())
        return error("the service sent another range than the one asked for");
      size_ = range->total;
    }
    range_ = std::move(response.body);
    fetched_ += range_.size();
    return {};
  }

  std::shared_ptr<s3::Client> client_;
  std::string name_;
  std::string etag_;
  std::uint64_t size_ = 0;
  std::uint64_t fetched_ = 0;
  std::string range_;
  std::size_t taken_ = 0;
};

class S3Store final : public ObjectStore {
 public:
  explicit S3Store(std::shared_ptr<s3::Client> client) : client_(std::move(client)) {}

  const std::string& location() const override { return client_->settings().location; }

  Status put(const std::string& name, std::string_view bytes) override {
    TRY(check_object_name(name));
    const Result<s3::Response> response = client_->demand({.method = "PUT", .name = name, .body = bytes});
    if (!response) return client_->failure("write", name, response.error());
    // A wrong endpoint may be a web server that says 200 to anything.
    if (response->header("etag").empty())
      return client_->failure("write", name, error("the answer is not that of an S3 service"));
    return {};
  }

  Result<std::unique_ptr<Upload>> begin_upload(const std::string& name) override {
    TRY(check_object_name(name));
    auto upload = std::make_unique<MultipartUpload>(client_, name);
    TRY(upload->begin());
    return upload;
  }

  Result<rdb::Source> open(const std::string& name) override {
    TRY(check_object_name(name));
    const auto download = std::make_shared<RangedDownload>(client_, name);
    TRY(download->fetch());
    return [download](std::span<char> room) { return download->read(room); };
  }

  Result<std::vector<ObjectInfo>> list(const std::string& folder) override {
    TRY(check_folder_name(folder));
    auto found = all_pages({{"list-type", "2"}, {"prefix", key_of(folder)}}, s3::parse_objects);
    if (!found) return client_->failure("list", folder, found.error());
    std::vector<ObjectInfo> objects;
    for (ObjectInfo& object : *found) {
      object.name = name_under(folder, object.name);
      if (!object.name.empty()) objects.push_back(std::move(object));
    }
    std::ranges::sort(objects, {}, &ObjectInfo::name);
    return objects;
  }

  Status remove(const std::string& name) override {
    TRY(check_object_name(name));
    return erase({.method = "DELETE", .name = name}, "remove");
  }

  Status clear_unfinished(const std::string& folder, UnixMillis before) override {
    TRY(check_folder_name(folder));
    auto uploads = all_pages({{"uploads", ""}, {"prefix", key_of(folder)}}, s3::parse_uploads);
    if (!uploads) return client_->failure("list the unfinished uploads of", folder, uploads.error());
    if (uploads->empty()) {
      // MinIO takes the prefix for a whole key, and so finds nothing. Elsewhere a policy may forbid this wider list.
      if (auto all = all_pages({{"uploads", ""}}, s3::parse_uploads)) uploads = std::move(all);
    }
    for (const s3::UnfinishedUpload& upload : *uploads) {
      const std::string name = name_under(folder, upload.key);
      if (!name.empty() && upload.began < before) TRY(erase(abort_request(name, upload.id), "abort the upload of"));
    }
    return {};
  }

  void interrupt() override { client_->interrupt(); }

 private:
  std::string key_of(const std::string& name) const { return client_->settings().prefix + name; }

  // Empty for a key that cannot be ours, such as the marker that a console leaves for a folder.
  std::string name_under(const std::string& folder, const std::string& key) const {
    if (!key.starts_with(key_of(folder))) return "";
    const std::string name = key.substr(client_->settings().prefix.size());
    return is_object_name(name) ? name : "";
  }

  template <typename Item>
  Result<std::vector<Item>> all_pages(s3::Query query, Result<s3::Page<Item>> (*parse)(std::string_view)) const {
    std::vector<Item> items;
    while (true) {
      const s3::Response response = TRY(client_->demand({.query = query}));
      s3::Page<Item> page = TRY(parse(response.body));
      std::ranges::move(page.items, std::back_inserter(items));
      if (page.next.empty()) return items;
      page.next.insert(query.begin(), query.end());
      if (page.next == query) return error("the service sends the same page again and again");
      query = std::move(page.next);
    }
  }

  Status erase(const s3::Request& request, std::string_view verb) const {
    const Result<s3::Response> response = client_->send(request);
    if (!response) return client_->failure(verb, request.name, response.error());
    if (response->succeeded() || response->has_code("NoSuchKey") || response->has_code("NoSuchUpload")) return {};
    return client_->failure(verb, request.name, client_->explain(*response));
  }

  std::shared_ptr<s3::Client> client_;
};

}  // namespace

Result<std::unique_ptr<ObjectStore>> s3_store(S3Settings settings) {
  return std::make_unique<S3Store>(TRY(s3::Client::create(std::move(settings))));
}

}  // namespace redoubt::clusterd
