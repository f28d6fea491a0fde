#include "clusterd/setup/renewer.h"

#include <algorithm>

#include "clusterd/fleet/fleet.h"
#include "common/base/log.h"
#include "common/certs/pem_files.h"
#include "common/setup/renewal.h"

namespace redoubt::clusterd {
namespace {

constexpr const char* kReportsKey = "certificates";
constexpr Seconds kLongestPause{2};
constexpr std::chrono::days kReportKept{365};  // After its certificate has expired.

json::value report_json(const CertificateReport& report) {
  const std::optional<UnixMillis>& earlier = report.earlier_authority_expires_at;
  return json::object{{"host", report.host},
                      {"expires_at", count_of(report.expires_at)},
                      {"overdue_at", count_of(report.overdue_at)},
                      {"fault", printable(report.fault)},
                      {"earlier_authority_expires_at", earlier ? json::value(count_of(*earlier)) : json::value()}};
}

CertificateReport report_from(const json::value& stored) {
  const json::value& earlier = stored.at("earlier_authority_expires_at");
  return {std::string(stored.at("host").as_string()), unix_millis(stored.at("expires_at").as_int64()),
          unix_millis(stored.at("overdue_at").as_int64()), std::string(stored.at("fault").as_string()),
          earlier.is_null() ? std::nullopt : std::optional(unix_millis(earlier.as_int64()))};
}

std::optional<UnixMillis> expiry_of(const std::string& path) {
  const Result<certs::Certificate> certificate = certs::load<certs::Certificate>(path);
  return certificate ? std::optional(certificate->expires_at()) : std::nullopt;
}

Result<bool> renew_host(const setup::HostDirectory& directory, const setup::HostSettings& settings, Seconds lifetime,
                        UnixMillis now) {
  const bool renewed = TRY(renew_certificates(directory, names_in_use(settings), lifetime, now));
  if (!settings.proxies.empty()) TRY(copy_certificates_to_proxies(directory));
  return renewed;
}

}  // namespace

Renewer::Renewer(net::Scheduler& loop, Fleet& fleet, std::optional<setup::HostDirectory> directory, Seconds lifetime)
    : loop_(loop),
      fleet_(fleet),
      directory_(std::move(directory)),
      lifetime_(lifetime),
      shared_(fleet, kReportsKey),
      timer_(loop) {
  shared_.follow();
  fleet.watch(kReportsKey, [this](const Record&) { gather(); });
  if (!directory_) return;
  renew();
  timer_.every(std::min<Millis>(kLongestPause, Millis(lifetime_) / 20), [this] {
    renew();
    share();
  });
}

void Renewer::renew() {
  const Result<setup::HostRecord> record = load_record(*directory_);
  if (record) own_.host = record->settings.name;
  const Result<bool> renewed =
      record ? renew_host(*directory_, record->settings, lifetime_, loop_.wall()) : record.error();
  const std::string fault = renewed ? "" : renewed.error().message;
  if (!renewed && fault != own_.fault) log::warn("Cannot renew this host's certificate: {}", fault);
  if (renewed && *renewed) log::info("Renewed this host's certificate");
  own_.fault = fault;
  own_.expires_at = expiry_of(directory_->certificate()).value_or(own_.expires_at);
  own_.overdue_at = own_.expires_at - lifetime_ / 4;
  own_.earlier_authority_expires_at = expiry_of(directory_->earlier_authority());
  gather();
}

void Renewer::share() {
  const json::value own = report_json(own_);
  if (sharing_ || own_.host.empty() || fleet_.stale() || std::ranges::count(shared_.items(), own) > 0) return;
  const auto put = [own, now = loop_.wall()](json::array& items) -> Outcome {
    const auto is_outdated = [&](const json::value& item) {
      return item.at("host") == own.at("host") || report_from(item).expires_at + kReportKept < now;
    };
    items.erase(std::remove_if(items.begin(), items.end(), is_outdated), items.end());
    items.push_back(own);
    return {};
  };
  sharing_ = true;
  shared_.update(put, [this](const Outcome&) { sharing_ = false; });
}

void Renewer::gather() {
  reports_.clear();
  if (!own_.host.empty()) reports_.push_back(own_);
  for (const json::value& stored : shared_.items()) {
    if (stored.at("host").as_string() != own_.host) reports_.push_back(report_from(stored));
  }
}

}  // namespace redoubt::clusterd
