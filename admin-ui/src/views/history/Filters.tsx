import { useId, useState } from "react";
import { useSearchParams } from "wouter";
import { useGroupNames } from "../../api/fleet";
import { Input, Select, type Option } from "../../components/Fields";
import { useUrlState } from "../../lib/address";

const FILTERS = ["group", "kind", "actor", "since", "until"];

/** The filters in the address, which are the API's own, as a query. */
export function useFilterQuery(): string {
  const [params] = useSearchParams();
  const query = new URLSearchParams([...params].filter(([name, value]) => FILTERS.includes(name) && value));
  return query.size > 0 ? `?${query.toString()}` : "";
}

/** The address has Unix milliseconds, so that a link means the same in every time zone. */
function TimeFilter({ name, label }: { name: string; label: string }) {
  const [value, setValue] = useUrlState(name);
  const time = new Date(value ? Number(value) : NaN);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  const shown = Number.isNaN(local.getTime()) ? "" : local.toISOString().slice(0, 16);
  // A year that is half typed lies before 1970, and filters nothing yet.
  const [early, setEarly] = useState("");
  function change(text: string) {
    const at = new Date(text).getTime();
    setEarly(at >= 0 ? "" : text);
    setValue(at >= 0 ? String(at) : "");
  }
  return <Input label={label} type="datetime-local" value={shown || early} onChange={change} />;
}

export function Filters({ kinds }: { kinds: Option[] }) {
  const [group, setGroup] = useUrlState("group");
  const [kind, setKind] = useUrlState("kind");
  const [actor, setActor] = useUrlState("actor");
  const [, setParams] = useSearchParams();
  const isFiltered = useFilterQuery() !== "";
  const suggestions = useId();
  const groups = useGroupNames({ search: group || undefined })?.names ?? [];
  return (
    <div className="filters" role="search" aria-label="Filters">
      <Input label="Group" placeholder="A group's name" list={suggestions} value={group} onChange={setGroup} />
      <datalist id={suggestions}>
        {groups.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Select label="Kind" options={[["", "Any"], ...kinds]} value={kind} onChange={setKind} />
      <Input label="Actor" placeholder="A token's name" value={actor} onChange={setActor} />
      <TimeFilter name="since" label="From" />
      <TimeFilter name="until" label="To" />
      <button disabled={!isFiltered} onClick={() => setParams({}, { replace: true })}>
        Clear filters
      </button>
    </div>
  );
}
