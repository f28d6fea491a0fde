import { useEffect, useRef, useState, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useSummary } from "../api/fleet";
import { useLiveUpdates } from "../api/live";
import { logOut, useSession } from "../api/session";
import { Icon, type IconName } from "../components/Icon";
import { Notice, Status } from "../components/Status";
import { toast, Toasts } from "../components/Toasts";
import { count, sentence, timeOfDay } from "../lib/format";
import { toggleTheme, useTheme } from "../lib/theme";

const SECTIONS: { label: string; icon: IconName; href: string; also?: string[] }[] = [
  { label: "Overview", icon: "overview", href: "/" },
  { label: "Topology", icon: "topology", href: "/topology", also: ["/groups", "/nodes"] },
  { label: "Hosts", icon: "hosts", href: "/hosts" },
  { label: "Slots", icon: "slots", href: "/clusters" },
  { label: "Big and hot keys", icon: "keys", href: "/keys" },
  { label: "Backups", icon: "backups", href: "/backups" },
  { label: "Failovers", icon: "failover", href: "/failovers" },
  { label: "Jobs", icon: "jobs", href: "/jobs" },
  { label: "Events", icon: "events", href: "/events" },
  { label: "Audit", icon: "audit", href: "/audit" },
  { label: "Tokens", icon: "token", href: "/tokens" },
];

export function Shell({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  const [menuOpen, setMenuOpen] = useState(false);
  const live = useLiveUpdates();
  const summary = useSummary();
  const main = useRef<HTMLElement>(null);

  const section = `/${path.split("/")[1]}`;
  const page = path.split("/", 3).join("/");
  const firstPage = useRef(page);
  useEffect(() => {
    if (page === firstPage.current) return;
    firstPage.current = "";
    main.current?.focus();
    scrollTo(0, 0);
  }, [page]);

  return (
    <div className="shell">
      <header className={menuOpen ? "sidebar open" : "sidebar"}>
        <a className="skip" href="#main">
          Skip to content
        </a>
        <div className="brand">
          <img src="/icon.svg" alt="" />
          <strong>Redoubt</strong>
          <span role="status" aria-label="Connection">
            {summary.isError || summary.data?.stale ? (
              <Status tone="warning">Stale</Status>
            ) : (
              <Status tone={live ? "good" : "neutral"}>{live ? "Live" : "Polling"}</Status>
            )}
          </span>
          <span className="attention">
            <FindingCount />
          </span>
          <button className="menu" aria-label="Menu" aria-expanded={menuOpen} onClick={() => setMenuOpen(!menuOpen)}>
            <Icon name="menu" />
          </button>
        </div>
        <nav aria-label="Sections" onClick={() => setMenuOpen(false)}>
          {SECTIONS.map(({ label, icon, href, also = [] }) => (
            <Link key={href} href={href} aria-current={[href, ...also].includes(section) ? "page" : undefined}>
              <Icon name={icon} />
              {label}
              {href === "/" && <FindingCount />}
            </Link>
          ))}
        </nav>
        <Account />
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <StaleBanner />
        {children}
      </main>
      <Toasts />
    </div>
  );
}

function FindingCount() {
  const health = useSummary().data?.health;
  if (!health || health.status === "ok") return null;
  return (
    <Status tone={health.status}>
      {count(health.critical + health.warning)}
      <span className="unseen"> to attend to</span>
    </Status>
  );
}

function StaleBanner() {
  const { data, error, dataUpdatedAt } = useSummary();
  if (data && error) {
    return (
      <Notice tone="critical">
        <strong>Disconnected. This is the fleet as of {timeOfDay(dataUpdatedAt)}.</strong> {sentence(error.message)} The
        console keeps trying. Sentinels fail over without it.
      </Notice>
    );
  }
  if (!data?.stale) return null;
  return (
    <Notice tone="critical">
      <strong>This is the last known topology. Changes are refused until the quorum is back.</strong>{" "}
      {sentence(data.stale_reason ?? "")} Healthy groups still serve, but cannot fail over. <strong>Next:</strong> start
      the sentinels that are down, and restart no node meanwhile.
    </Notice>
  );
}

function Account() {
  const session = useSession();
  const other = useTheme() === "dark" ? "Light" : "Dark";
  return (
    <div className="account">
      <button onClick={toggleTheme}>
        <Icon name="theme" />
        {other} theme
      </button>
      <button onClick={() => void logOut().catch((error: Error) => toast(`Still logged in. ${error.message}`))}>
        <Icon name="exit" />
        Log out
      </button>
      <small>
        {session.name} ({session.role})
        <br />
        Version {session.server_version}
      </small>
    </div>
  );
}
