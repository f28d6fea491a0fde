import { Link } from "wouter";
import { url } from "../../api/client";
import type { FleetEvent } from "../../api/types";
import { GroupPicker } from "../../components/GroupPicker";
import { Icon } from "../../components/Icon";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Paged } from "../../components/Loaded";
import { Tag } from "../../components/Status";
import { useUrlState } from "../../lib/address";
import { failoverPath, jobPath } from "../../lib/fleet";

export const ofGroup = (group: string) => (group ? url`?group=${group}` : "");

export function GroupFilter({ value, onChange }: { value: string; onChange: (group: string) => void }) {
  return <GroupPicker none="All groups" value={value} onChange={onChange} />;
}

export function Events() {
  const [group, setGroup] = useUrlState("group");
  const filter = <GroupFilter value={group} onChange={setGroup} />;
  return (
    <Page title="Events" summary="What happened in the fleet, newest first." actions={filter}>
      <EventHistory group={group} />
    </Page>
  );
}

export function EventHistory({ group }: { group: string }) {
  return (
    <Card>
      <Paged<FleetEvent> path={`/events${ofGroup(group)}`}>{(events) => <EventList events={events} />}</Paged>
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
          <p>
            {event.message} {event.group && !event.message.includes(event.group) && <Tag>{event.group}</Tag>}{" "}
            {event.failover && <Link href={failoverPath(event.failover)}>Timeline</Link>}
            {event.job && !event.failover && <Link href={jobPath(event.job)}>Open the job</Link>}
          </p>
          <Time at={event.at} />
        </li>
      ))}
    </ol>
  );
}
