import { useEffect, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { dateTime, timeOfDay } from "../lib/format";

interface PageProps {
  title: string;
  summary?: ReactNode;
  parent?: { label: string; href: string };
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, summary, parent, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Redoubt`;
  }, [title]);
  return (
    <>
      <div className="page-head">
        <div>
          {parent && (
            <Link className="crumb" href={parent.href}>
              ‹ {parent.label}
            </Link>
          )}
          <h1>{title}</h1>
          {summary && <div className="row muted">{summary}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Card({ title, actions, children }: { title?: string; actions?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      {title && (
        <div className="card-head">
          <h2>{title}</h2>
          {actions && <div className="row">{actions}</div>}
        </div>
      )}
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function NotFound({ what }: { what: string }) {
  return (
    <Page title="Not found">
      <Card>
        <Empty title={`There is no ${what}`}>
          <Link href="/">Go to the overview</Link>
        </Empty>
      </Card>
    </Page>
  );
}

export function Figures({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="figures">
      {Object.entries(of).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** `tabs` maps each label to its address. */
export function Tabs({ label, tabs }: { label: string; tabs: Record<string, string> }) {
  const [here] = useLocation();
  return (
    <nav className="tabs" aria-label={label}>
      {Object.entries(tabs).map(([name, href]) => (
        <Link key={name} href={href} aria-current={decodeURI(href) === here ? "page" : undefined}>
          {name}
        </Link>
      ))}
    </nav>
  );
}

export function Time({ at }: { at: number }) {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {today ? timeOfDay(at) : dateTime(at)}
    </time>
  );
}
