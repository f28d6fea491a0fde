import { useMemo, useState } from "react";
import { useHostCount, useResilience, useZoneHosts, useZones, type Suspect } from "../../api/hosts";
import { useResource, type Page as List } from "../../api/queries";
import type { Job, ZoneImpact } from "../../api/types";
import { SearchBox } from "../../components/Fields";
import { Card, Empty, Page } from "../../components/Layout";
import { Loaded, ShowMore } from "../../components/Loaded";
import { State } from "../../components/Status";
import { useUrlState } from "../../lib/address";
import { plural } from "../../lib/format";
import { isActive, isPlacement, JobCard } from "../history/JobCard";
import { Balance, RepairNow } from "./actions";
import { HostCard, Legend, type Fates } from "./HostCard";
import { Consequences, Verdict } from "./Impact";
import { Spares } from "./Spares";

/** Each zone takes a request of its own. */
const ZONES_PER_PAGE = 9;
const HOSTS_PER_PAGE = 12;

/** The host or zone whose loss the picture shows. It lives in the address, as in "zone:a". */
function useSuspect() {
  const [text, setText] = useUrlState("fail");
  const [, kind, name] = /^(host|zone):(.+)$/s.exec(text) ?? [];
  const suspect = name === undefined ? undefined : ({ kind, name } as Suspect);
  const is = (other: Suspect) => text === `${other.kind}:${other.name}`;
  return { suspect, is, toggle: (other: Suspect) => setText(is(other) ? "" : `${other.kind}:${other.name}`) };
}

export function Hosts() {
  const [search, setSearch] = useUrlState("q");
  const [zonesShown, setZonesShown] = useState(ZONES_PER_PAGE);
  const zones = useZones();
  const found = useHostCount(search);
  const jobs = useResource<List<Job>>("/jobs?limit=20").data?.items.filter((job) => isPlacement(job) && isActive(job));
  const { suspect, toggle } = useSuspect();
  const forecast = useResilience(suspect);
  const impact = forecast.data?.hosts[0] ?? forecast.data?.zones[0];
  const fates: Fates = useMemo(() => new Map(impact?.groups.map((group) => [group.name, group])), [impact]);
  const actions = (
    <>
      <RepairNow />
      <Balance />
    </>
  );
  return (
    <Page title="Hosts" summary="Where everything runs, and what the loss of each place would do." actions={actions}>
      {jobs?.map((job) => (
        <JobCard key={job.id} job={job} linked />
      ))}
      <div className="row toolbar">
        <SearchBox what="hosts" by="host, zone, group or address" value={search} onChange={setSearch} />
        {found !== undefined && <span className="muted">{plural(found, "host")}</span>}
        <Legend />
      </div>
      <Loaded query={zones}>
        {(data) => (
          <>
            <div className="zones">
              {data.zones.slice(0, search ? undefined : zonesShown).map((zone) => (
                <Zone key={zone.name} zone={zone} search={search} fates={fates} />
              ))}
              <Zone search={search} fates={fates} />
            </div>
            {!search && data.zones.length > zonesShown && (
              <button className="more" onClick={() => setZonesShown(zonesShown + ZONES_PER_PAGE)}>
                Show more zones
              </button>
            )}
          </>
        )}
      </Loaded>
      {found === 0 && (
        <Card>
          <Empty title="No host matches" />
        </Card>
      )}
      {suspect && (
        <div className="forecast">
          <Card
            title={`If ${suspect.kind} ${suspect.name} died now`}
            actions={
              <>
                {impact && <Verdict impact={impact} />}
                <button className="small" onClick={() => toggle(suspect)}>
                  Close
                </button>
              </>
            }
          >
            <div className="stack" role="status" tabIndex={0}>
              <Loaded query={forecast}>{() => impact && <Consequences impact={impact} />}</Loaded>
            </div>
          </Card>
        </div>
      )}
      <Spares />
    </Page>
  );
}

function WhatIf(subject: Suspect) {
  const { is, toggle } = useSuspect();
  return (
    <button className="small" aria-pressed={is(subject)} onClick={() => toggle(subject)}>
      What if this fails?
    </button>
  );
}

/** Without `zone`, the hosts that are in none. */
function Zone({ zone, search, fates }: { zone?: ZoneImpact; search: string; fates: Fates }) {
  const query = useZoneHosts(zone?.name ?? "", { search, limit: HOSTS_PER_PAGE });
  const { is } = useSuspect();
  if ((!zone || search) && !query.data?.total && !query.error) return null;
  const title = zone ? `Zone ${zone.name}` : "No zone";
  const isLost = zone !== undefined && is({ kind: "zone", name: zone.name });
  return (
    <section className={isLost ? "zone lost" : "zone"} aria-label={title}>
      <div className="card-head">
        <div className="row">
          <h2>{title}</h2>
          {query.data && <span className="muted">{plural(query.data.total, "host")}</span>}
        </div>
        {zone && <State of={zone.state} />}
      </div>
      {zone && zone.state !== "down" && (
        <div className="card-head">
          <Verdict impact={zone} />
          <WhatIf kind="zone" name={zone.name} />
        </div>
      )}
      <Loaded query={query}>
        {({ items }) => (
          <div className="hosts">
            {items.map((host) => (
              <HostCard
                key={host.name}
                host={host}
                isLost={isLost || is({ kind: "host", name: host.name })}
                fates={fates}
                whatIf={<WhatIf kind="host" name={host.name} />}
              />
            ))}
          </div>
        )}
      </Loaded>
      <ShowMore query={query} />
    </section>
  );
}
