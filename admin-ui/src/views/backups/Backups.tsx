import { useState } from "react";
import { Link } from "wouter";
import { isArchiveOf, useBackups, wholeOf, type Whole } from "../../api/backups";
import type { Archive, BackupPolicy, Backups as Listing } from "../../api/types";
import { SearchBox } from "../../components/Fields";
import { Card, Empty, Page } from "../../components/Layout";
import { Loaded } from "../../components/Loaded";
import { Notice, Tag } from "../../components/Status";
import { useUrlState } from "../../lib/address";
import { clusterPath, groupPath } from "../../lib/fleet";
import { capitalise } from "../../lib/format";
import { ArchiveCard } from "./ArchiveCard";
import { BackupActions, describePolicy } from "./Policy";

const ARCHIVES_PER_PAGE = 10;

function NoDestination() {
  return (
    <Notice tone="neutral">
      <strong>This cluster daemon has nowhere to keep backups.</strong> Set <code>backup-to</code> in its configuration
      to a directory or <code>s3://BUCKET/PREFIX</code>, and restart it.
    </Notice>
  );
}

const needsAttention = (archive: Archive) => archive.error !== null || archive.problems.length > 0;

function Archives({ listing, search }: { listing: Listing; search: string }) {
  const [shown, setShown] = useState(ARCHIVES_PER_PAGE);
  const archives = listing.archives
    .filter((archive) => wholeOf(archive).name.toLowerCase().includes(search.toLowerCase()))
    .sort((a, b) => Number(needsAttention(b)) - Number(needsAttention(a)) || Number(b.present) - Number(a.present));
  return (
    <>
      {listing.destination === null && <NoDestination />}
      {archives.length === 0 && listing.destination !== null && (
        <Card>
          <Empty title={search ? "Nothing matches" : "Nothing is backed up yet"}>
            <p>Turn backups on under a group’s Backups tab, or on a cluster’s page.</p>
          </Empty>
        </Card>
      )}
      {archives.slice(0, shown).map((archive) => {
        const { kind, name } = wholeOf(archive);
        const link = archive.present ? (
          <Link href={kind === "cluster" ? clusterPath(name) : `${groupPath(name)}/backups`}>Open {name}</Link>
        ) : (
          <code>{archive.id}</code>
        );
        const title = `${capitalise(kind)} ${name}`;
        return <ArchiveCard key={archive.id} title={title} archive={archive} listing={listing} link={link} />;
      })}
      {archives.length > shown && (
        <button className="more" onClick={() => setShown(shown + ARCHIVES_PER_PAGE)}>
          Show more
        </button>
      )}
    </>
  );
}

export function Backups() {
  const query = useBackups();
  const [search, setSearch] = useUrlState("q");
  const { destination, encrypted, archives = [] } = query.data ?? {};
  const summary = destination && (
    <>
      <span>
        Kept at <code>{destination}</code>
      </span>
      <Tag>{encrypted ? "encrypted" : "not encrypted"}</Tag>
    </>
  );
  const actions = (archives.length > ARCHIVES_PER_PAGE || search) && (
    <SearchBox what="backups" by="group or cluster" value={search} onChange={setSearch} />
  );
  return (
    <Page title="Backups" summary={summary} actions={actions}>
      <Loaded query={query}>{(listing) => <Archives listing={listing} search={search} />}</Loaded>
    </Page>
  );
}

interface BackupsOfProps {
  whole: Whole;
  policy: BackupPolicy | null;
  title?: string;
}

/** For a group's or a cluster's own page. The setting can be changed even while the destination does not answer. */
export function BackupsOf({ whole, policy, title = "Backups" }: BackupsOfProps) {
  const query = useBackups(whole);
  const archive = query.data?.archives.find((each) => isArchiveOf(each, whole));
  const hasDestination = query.data?.destination !== null;
  if (archive) {
    return (
      <Loaded query={query}>
        {(listing) => (
          <>
            {!hasDestination && <NoDestination />}
            <ArchiveCard title={title} archive={archive} listing={listing} />
          </>
        )}
      </Loaded>
    );
  }
  const actions = query.isFetched && <BackupActions whole={whole} policy={policy} hasDestination={hasDestination} />;
  return (
    <Card title={title} actions={actions}>
      {policy && <p>{describePolicy(policy)}</p>}
      <Loaded query={query}>
        {() => (hasDestination ? !policy && <p>Backups are off, and none has been taken.</p> : <NoDestination />)}
      </Loaded>
    </Card>
  );
}
