import { useState } from "react";
import { useGroupNames, type GroupQuery } from "../api/fleet";
import { count } from "../lib/format";
import { Input, Select } from "./Fields";

/** The names for a form to offer, and a search field once there are too many to offer at once. */
export function useGroupChoices(filter: Pick<GroupQuery, "standalone" | "cluster"> = {}) {
  const [search, setSearch] = useState<string>();
  const found = useGroupNames({ ...filter, search });
  const partial = found !== undefined && found.total > found.names.length;
  const searchField = (partial || search !== undefined) && (
    <Input
      type="search"
      label="Find a group"
      placeholder={partial ? `Search ${count(found.total)} groups` : undefined}
      value={search ?? ""}
      onChange={setSearch}
    />
  );
  return { names: found?.names ?? [], isEmpty: found?.total === 0 && search === undefined, searchField };
}

export function GroupPicker({ value, onChange }: { value: string; onChange: (group: string) => void }) {
  const { names, searchField } = useGroupChoices();
  const offered = value === "" || names.includes(value) ? names : [...names, value];
  return (
    <>
      {searchField}
      <Select label="Group" options={offered} value={value} onChange={onChange} />
    </>
  );
}
