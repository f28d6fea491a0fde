import { useId, useState } from "react";
import { useLocation } from "wouter";
import { wholeOf } from "../../api/backups";
import { useGroupNames } from "../../api/fleet";
import { useResource, type Page } from "../../api/queries";
import type { Archive, Backup, ClusterSummary, Job, RestoreRequest } from "../../api/types";
import { Confirm, effects } from "../../components/Action";
import { Checkbox, Choice, Input, Select } from "../../components/Fields";
import { jobPath } from "../../lib/fleet";
import { plural } from "../../lib/format";
import { exactTime, localField, utcTime } from "../../lib/moments";

/** `at` is NaN while the field is incomplete. */
function MomentField({ at, onChange }: { at: number; onChange: (at: number) => void }) {
  // Kept apart from `at`, since a local time can stand for two moments.
  const [text, setText] = useState(() => (Number.isNaN(at) ? "" : localField(at)));
  return (
    <Input
      label="Moment"
      type="datetime-local"
      step="0.001"
      required
      hint={Number.isNaN(at) ? "In your time zone." : `In your time zone. That is ${utcTime(at)}.`}
      value={text}
      onChange={(typed) => {
        setText(typed);
        onChange(new Date(typed).getTime());
      }}
    />
  );
}

function ExistingTarget({ name, onChange }: { name: string; onChange: (name: string) => void }) {
  const suggestions = useId();
  const clusters = useResource<Page<ClusterSummary>>("/summary/clusters").data?.items.map((each) => each.name) ?? [];
  const groups = useGroupNames({ standalone: true, search: name || undefined })?.names ?? [];
  return (
    <>
      <Input label="Group or cluster" required list={suggestions} value={name} onChange={onChange} />
      <datalist id={suggestions}>
        {[...new Set([...clusters, ...groups])].map((each) => (
          <option key={each} value={each} />
        ))}
      </datalist>
    </>
  );
}

function CountField(props: { label: string; value: string; onChange: (value: string) => void }) {
  return <Input {...props} type="number" min={1} placeholder="As backed up" />;
}

const numberIn = (text: string) => (text === "" ? undefined : Number(text));

interface RestoreFormProps {
  archive: Archive;
  backups: Backup[];
  /** What the form starts from: this moment, or the backup with that id. */
  at: number;
  backup?: string;
}

export function RestoreForm({ archive, backups, ...start }: RestoreFormProps) {
  const [, navigate] = useLocation();
  const [source, setSource] = useState(start.backup ? "backup" : "moment");
  const [at, setAt] = useState(start.at);
  const [backup, setBackup] = useState(start.backup ?? backups[0]?.id ?? "");
  const [target, setTarget] = useState("new");
  const [into, setInto] = useState("");
  const [shards, setShards] = useState("");
  const [size, setSize] = useState("");
  const [match, setMatch] = useState("");
  const [replace, setReplace] = useState(false);
  const [users, setUsers] = useState("");

  const copiesKeys = target === "existing" && match !== "";
  const body: RestoreRequest = {
    from: archive.id,
    into: into.trim(),
    ...(source === "backup" ? { backup } : { at }),
    ...(target === "new" && { shards: numberIn(shards), size: numberIn(size) }),
    ...(copiesKeys ? { match, replace } : { users: users === "" ? undefined : users === "yes" }),
  };
  const isComplete = body.into !== "" && (source === "backup" || at >= 0);
  return (
    <Confirm<Job>
      call={{ method: "POST", path: "/restores", body }}
      preview={isComplete ? effects : undefined}
      ready={() => isComplete}
      submit="Restore"
      done="Restore started"
      danger={copiesKeys && replace}
      then={(job) => navigate(jobPath(job.id))}
    >
      {backups.length > 0 && (
        <div>
          <Choice
            label="What to restore"
            options={[
              ["moment", "A moment"],
              ["backup", "A backup"],
            ]}
            value={source}
            onChange={setSource}
          />
        </div>
      )}
      {source === "moment" ? (
        <MomentField at={at} onChange={setAt} />
      ) : (
        <Select
          label="Backup"
          options={backups.map((each) => [
            each.id,
            `${exactTime(each.at)}, ${each.damage ? "damaged" : plural(each.keys, "key")}`,
          ])}
          value={backup}
          onChange={setBackup}
        />
      )}
      <div>
        <Choice
          label="Target"
          options={[
            ["new", "Into a new one"],
            ["existing", "Into one that exists"],
          ]}
          value={target}
          onChange={setTarget}
        />
      </div>
      {target === "new" ? (
        <>
          <Input label="Name" hint="It is made of spares." required value={into} onChange={setInto} />
          <div className="pair">
            <CountField label="Nodes in a group" value={size} onChange={setSize} />
            {wholeOf(archive).kind === "cluster" && <CountField label="Shards" value={shards} onChange={setShards} />}
          </div>
        </>
      ) : (
        <>
          <ExistingTarget name={into} onChange={setInto} />
          <Input
            label="Only keys that match"
            hint="A pattern such as cart:*, or * for every key. Without one, the target must be empty."
            value={match}
            onChange={setMatch}
          />
        </>
      )}
      {copiesKeys ? (
        <Checkbox label="Replace the keys that exist" checked={replace} onChange={setReplace} />
      ) : (
        <Select
          label="Restore users"
          options={[
            ["", "Unless the target has its own"],
            ["yes", "Yes"],
            ["no", "No"],
          ]}
          value={users}
          onChange={setUsers}
        />
      )}
    </Confirm>
  );
}
