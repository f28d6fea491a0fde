import { useState } from "react";
import { url } from "../../api/client";
import { ROLES } from "../../api/session";
import type { NewToken, Role, Token } from "../../api/types";
import { Action, Confirm } from "../../components/Action";
import { Input, Select } from "../../components/Fields";
import { Card, Empty, Page, Time } from "../../components/Layout";
import { Paged, Restricted } from "../../components/Loaded";
import { Tag } from "../../components/Status";
import { Table, type Column } from "../../components/Table";

const POWERS: Record<Role, string> = {
  viewer: "Sees the fleet and its history, and changes nothing.",
  operator: "Also creates groups, switches over, moves slots, and reads the slow log and the audit.",
  admin: "Also deletes groups, forces promotions, and manages sentinels, node settings and tokens.",
};

const COLUMNS: Column<Token>[] = [
  { title: "Name", cell: (token) => <strong>{token.name}</strong> },
  { title: "Role", cell: (token) => <Tag>{token.role}</Tag> },
  { title: "Created", cell: (token) => <Time at={token.created_at} /> },
  { title: "By", cell: (token) => token.created_by },
  {
    title: "Actions",
    kind: "actions",
    cell: ({ name }) => (
      <Action label="Revoke" title={`Revoke ${name}`} needs="admin" look="small">
        <Confirm call={{ method: "DELETE", path: url`/tokens/${name}` }} submit="Revoke" done="Token revoked" danger>
          <p>Scripts and browsers that use this token are refused from now on. This cannot be undone.</p>
        </Confirm>
      </Action>
    ),
  },
];

export function Tokens() {
  const [created, setCreated] = useState<NewToken>();
  const create = (
    <Action label="New token" title="New token" needs="admin" look="primary">
      <TokenForm onCreated={setCreated} />
    </Action>
  );
  const empty = (
    <Empty title="No named tokens">Give each person and script its own, so that the audit says who did what.</Empty>
  );
  return (
    <Page title="Tokens" summary="Who can use the console, the API and the command line." actions={create}>
      <Restricted to="admin">
        {created && (
          <Card
            title={`Token for ${created.name}`}
            actions={<button onClick={() => setCreated(undefined)}>Done</button>}
          >
            <p>Copy it now. Only its hash is stored, so it cannot be shown again.</p>
            <Secret label="Token" value={created.token} />
            <Secret label="Login link" value={location.origin + url`/#token=${created.token}`} />
          </Card>
        )}
        <Card>
          <Paged<Token> path="/tokens">
            {(tokens) => (
              <Table label="Tokens" rows={tokens} rowKey={(row) => row.name} columns={COLUMNS} empty={empty} />
            )}
          </Paged>
        </Card>
      </Restricted>
    </Page>
  );
}

function Secret({ label, value }: { label: string; value: string }) {
  return <Input label={label} value={value} onChange={() => {}} readOnly onFocus={(event) => event.target.select()} />;
}

function TokenForm({ onCreated }: { onCreated: (token: NewToken) => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState("viewer");
  const call = { method: "POST", path: "/tokens", body: { name: name.trim(), role } } as const;
  return (
    <Confirm call={call} submit="Create token" done="Token created" then={onCreated}>
      <Input label="Name" hint="Who or what will use it." required value={name} onChange={setName} />
      <Select label="Role" hint={POWERS[role as Role]} options={ROLES} value={role} onChange={setRole} />
    </Confirm>
  );
}
