import { Link } from "wouter";
import { url } from "../../api/client";
import type { FleetEvent } from "../../api/types";
import { Icon } from "../../components/Icon";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Tag } from "../../components/Status";
import { failoverPath, jobPath } from "../../lib/fleet";
import { words } from "../../lib/format";
import { RestoreBeforeFlush } from "../backups/BeforeFlush";
import { Filters, useFilterQuery } from "./Filters";
import { HistoryList, Repeats, useApiDocument } from "./HistoryList";

export const ofGroup = (group: string) => url`?group=${group}`;

export function Events() {
  const kinds = useApiDocument()?.components.schemas.EventKind.enum ?? [];
  return (
    <Page title="Events" summary="What happened in the fleet, newest first.">
      <Filters kinds={kinds.map((kind) => [kind, words(kind)])} />
      <EventCard query={useFilterQuery()} />
    </Page>
  );
}

export const EventHistory = ({ group }: { group: string }) => <EventCard query={ofGroup(group)} />;

function EventCard({ query }: { query: string }) {
  return (
    <Card>
      <HistoryList<FleetEvent> path={`/events${query}`} empty={<EventList events={[]} />}>
        {(events) => <EventList events={events} />}
      </HistoryList>
    </Card>
  );
}

export function EventList({ events }: { events: FleetEvent[] }) {
  if (events.length === 0) return <Empty title="Nothing has happened yet" />;
  return (
    <ol className="events">
      {events.map((event) => (
        <li key={event.id} className={`tone-${event.severity}`}>
          <span role="img" aria-label={event.severity}>
            <Icon name={event.severity} />
          </span>
          <div>
            <p>
              {event.message} {event.group && !event.message.includes(event.group) && <Tag>{event.group}</Tag>}{" "}
              {event.actor && <span className="muted">By {event.actor}. </span>}
              <Repeats of={event} /> {event.failover && <Link href={failoverPath(event.failover)}>Timeline</Link>}
              {event.job && !event.failover && <Link href={jobPath(event.job)}>Open the job</Link>}
            </p>
            {event.type === "flushed" && <RestoreBeforeFlush flush={event} />}
          </div>
          <Time at={event.at} />
        </li>
      ))}
    </ol>
  );
}
