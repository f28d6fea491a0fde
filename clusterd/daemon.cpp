#include "clusterd/daemon.h"

#include <algorithm>
#include <list>

#include "clusterd/access/access.h"
#include "clusterd/access/audit.h"
#include "clusterd/backups/backups.h"
#include "clusterd/events/event_feed.h"
#include "clusterd/events/event_views.h"
#include "clusterd/events/webhook.h"
#include "clusterd/fleet/topology_record.h"
#include "clusterd/gateway/gateway.h"
#include "clusterd/gateway/idempotency.h"
#include "clusterd/health/metrics.h"
#include "clusterd/history/history_reader.h"
#include "clusterd/placement/mender.h"
#include "clusterd/placement/step_runner.h"
#include "clusterd/routes/backup_views.h"
#include "clusterd/routes/context.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/site_routes.h"
#include "clusterd/setup/admission.h"
#include "clusterd/sources/keeper.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/tls/startup.h"

namespace redoubt::clusterd {

namespace {

control::Credentials credentials_of(Entropy& entropy, const control::FleetSecret& secret, const tls::Context* tls) {
  return {&secret,
          {.program = control::Program::kClusterd,
           .id = entropy.hex(topology::kIdDigits),
           .run = {entropy.hex(topology::kIdDigits)}},
          tls};
}

http::Response word_refusal(int status, std::string_view reason, const http::Request& partial) {
  const bool anonymous = status == 413 && is_api_target(partial.target) && !has_credential(partial);
  return to_response(anonymous ? missing_credential() : Problem{status, std::string(reason)});
}

}  // namespace

class Daemon::Parts {
 public:
  Parts(const net::Machine& machine, net::EventLoop& loop, const Options& options)
      : options_(options),
        record_(machine.disk, machine.threads, options.directory, options.sentinels),
        secret_(loop, options.fleet_secret),
        tls_(options.uses_tls() ? tls::load_for_daemon(loop, options.tls, options.https) : nullptr),
        fleet_(loop, record_.sentinels(), credentials_of(machine.entropy, secret_, tls_if(options.tls_to_fleet)),
               record_),
        links_(loop, fleet_, tls_if(options.tls_to_stock)),
        monitor_(loop, fleet_, links_),
        checkups_(loop, [this] { return context_.state(); }),
        jobs_(loop, machine.entropy, fleet_),
        history_(loop, fleet_),
        renewer_(loop, fleet_, options.host_directory, options.certificate_lifetime),
        mender_(loop, fleet_, links_, jobs_, {options.replace_sentinel_after, options.parallel_copies},
                {[this] { return context_.state(); }, [this] { checkups_.note_change(); }}),
        steps_(loop, fleet_, links_, [this] { return context_.state(); }),
        keeper_({loop, machine.entropy, fleet_, links_, [this] { return context_.state(); }},
                [this] { checkups_.note_change(); }),
        backups_(machine, fleet_, links_, options.backup_to, options.backup_verify_every,
                 [this] { return describe_fleet(context_); }),
        context_{loop, fleet_, links_, monitor_, checkups_, jobs_, history_, renewer_, mender_, keeper_, backups_},
        access_(
            loop, fleet_, options.admin_token, [this] { return secret_.values(); }, options.https),
        audit_(machine, options.directory, fleet_, history_),
        admission_(fleet_, audit_, secret_, options.host_directory),
        idempotency_(loop, fleet_),
        events_(loop, fleet_, access_, history_, [this](const topology::Event& event) { on_event(event); }),
        gateway_(routes_, fleet_, access_, audit_, idempotency_) {
    for (const std::string& url : options.webhooks) {
      webhooks_.emplace_back(loop, Webhook::Options{url, options.webhook_secret, webhooks_.size() + 1});
    }
    fleet_.on_change([this] { checkups_.note_change(); });
    add_fleet_routes(routes_, context_);
    add_summary_routes(routes_, context_);
    add_group_routes(routes_, context_);
    add_source_routes(routes_, context_);
    add_source_survey_routes(routes_, context_);
    add_cutover_routes(routes_, context_);
    add_member_routes(routes_, context_);
    add_host_routes(routes_, context_);
    add_loss_routes(routes_, context_);
    add_inspection_routes(routes_, context_);
    add_settings_routes(routes_, context_);
    add_key_scan_routes(routes_, context_);
    add_cluster_routes(routes_, context_);
    add_resharding_routes(routes_, context_);
    add_placement_routes(routes_, context_);
    add_placement_preview_route(routes_, context_);
    add_backup_routes(routes_, context_);
    add_restore_routes(routes_, context_);
    add_job_routes(routes_, context_);
    add_event_routes(routes_, context_, events_);
    add_access_routes(routes_, access_);
    add_audit_routes(routes_, context_);
    admission_.add_routes(routes_);
    server_ = or_throw(http::Server::open(
        loop, options.listen, options.limits,
        {.on_request = [this](http::Request request, const auto& responder) { serve(std::move(request), responder); },
         .on_refusal = word_refusal,
         .on_response = add_common_headers},
        tls_if(options.https)));
  }

 private:
  const tls::Context* tls_if(bool wanted) const { return wanted ? tls_.get() : nullptr; }

  void serve(http::Request request, const std::shared_ptr<http::Responder>& responder) {
    if (is_api_target(request.target)) return gateway_.serve(std::move(request), responder);
    if (request.method == "POST" && request.target == setup::kJoinPath) {
      return admission_.serve_join(std::move(request), responder);
    }
    serve_site(context_, access_, [this] { return counters(); }, request, responder);
  }

  DaemonCounters counters() const {
    DaemonCounters counted{event_counts_};
    for (const Webhook& webhook : webhooks_) {
      counted.webhooks_delivered += webhook.delivered();
      counted.webhooks_dropped += webhook.dropped();
    }
    return counted;
  }

  void on_event(const topology::Event& event) {
    ++event_counts_[std::string(event.kind.name())];
    const auto matches = [&](const std::string& pattern) { return glob_match(pattern, event.kind.name()); };
    if (std::ranges::none_of(options_.webhook_events, matches)) return;
    for (Webhook& webhook : webhooks_) webhook.post(to_text(event_json(event)));
  }

  const Options options_;
  TopologyRecord record_;
  control::FleetSecret secret_;
  std::unique_ptr<tls::Context> tls_;
  RouteTable routes_;
  Fleet fleet_;
  NodeLinks links_;
  Monitor monitor_;
  Checkups checkups_;
  JobRunner jobs_;
  HistoryReader history_;
  Renewer renewer_;
  placement::Mender mender_;
  placement::StepRunner steps_;
  sources::Keeper keeper_;
  backups::Backups backups_;
  Context context_;
  Access access_;
  Audit audit_;
  Admission admission_;
  Idempotency idempotency_;
  // These start at zero, so that a rate over the first one is not missed.
  std::map<std::string, std::uint64_t> event_counts_{{"failover", 0}, {"failover_blocked", 0}};
  std::list<Webhook> webhooks_;
  EventFeed events_;
  Gateway gateway_;
  std::unique_ptr<http::Server> server_;
};

Daemon::Daemon(const net::Machine& machine, const Options& options)
    : parts_(std::make_unique<Parts>(machine, machine.loop, options)) {}

Daemon::~Daemon() = default;

}  // namespace redoubt::clusterd
