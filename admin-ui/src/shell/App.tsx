import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { Route, Switch } from "wouter";
import { SESSION_KEY } from "../api/queries";
import { resumeSession, SessionContext, tokenInLink } from "../api/session";
import { NotFound } from "../components/Layout";
import { Loading } from "../components/Loaded";
import { Audit } from "../views/access/Audit";
import { Login } from "../views/access/Login";
import { Tokens } from "../views/access/Tokens";
import { Backups } from "../views/backups/Backups";
import { Overview } from "../views/fleet/Overview";
import { TopologyView } from "../views/fleet/Topology";
import { GroupView } from "../views/group/Group";
import { Keys } from "../views/group/Keys";
import { NodeView } from "../views/group/Node";
import { Events } from "../views/history/Events";
import { Failovers, FailoverView } from "../views/history/Failovers";
import { Jobs, JobView } from "../views/history/Jobs";
import { HostView } from "../views/hosts/Host";
import { Hosts } from "../views/hosts/Hosts";
import { Slots } from "../views/slots/Slots";
import { Shell } from "./Shell";

export function App() {
  const session = useQuery({
    queryKey: SESSION_KEY,
    queryFn: resumeSession,
    staleTime: Infinity,
    refetchOnWindowFocus: false,
  });

  useEffect(() => {
    // Pasting a login link into an open tab changes only the fragment, which loads nothing.
    const followLink = () => tokenInLink() && location.reload();
    addEventListener("hashchange", followLink);
    return () => removeEventListener("hashchange", followLink);
  }, []);

  if (session.isPending) return <Loading />;
  if (!session.data) return <Login failure={session.error} />;
  return (
    <SessionContext value={session.data}>
      <Shell>
        <Switch>
          <Route path="/" component={Overview} />
          <Route path="/topology" component={TopologyView} />
          <Route path="/groups/:name/:tab?">{({ name, tab }) => <GroupView key={name} name={name} tab={tab} />}</Route>
          <Route path="/nodes/:id/:tab?">{({ id, tab }) => <NodeView key={id} id={id} tab={tab} />}</Route>
          <Route path="/hosts" component={Hosts} />
          <Route path="/hosts/:name">{({ name }) => <HostView key={name} name={name} />}</Route>
          <Route path="/clusters/:name?">{({ name }) => <Slots name={name} />}</Route>
          <Route path="/keys" component={Keys} />
          <Route path="/backups" component={Backups} />
          <Route path="/failovers" component={Failovers} />
          <Route path="/failovers/:id">{({ id }) => <FailoverView id={id} />}</Route>
          <Route path="/jobs" component={Jobs} />
          <Route path="/jobs/:id">{({ id }) => <JobView id={id} />}</Route>
          <Route path="/events" component={Events} />
          <Route path="/audit" component={Audit} />
          <Route path="/tokens" component={Tokens} />
          <Route>
            <NotFound what="page at this address" />
          </Route>
        </Switch>
      </Shell>
    </SessionContext>
  );
}
