// Every change goes through here: a button opens a dialog, which says what will happen and asks first.
import { useMutation, useQuery } from "@tanstack/react-query";
import { use, useState, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { send, withQuery, type Call } from "../api/client";
import { queryClient } from "../api/queries";
import { useHasRole } from "../api/session";
import type { DryRun, Role } from "../api/types";
import { sentence } from "../lib/format";
import { CloseDialog, Dialog, DialogButtons } from "./Dialog";
import { Icon } from "./Icon";
import { Loading, Restricted } from "./Loaded";
import { Notice } from "./Status";
import { toast } from "./Toasts";

interface ActionProps {
  label: string;
  title: string;
  needs?: Role;
  look?: "primary" | "danger" | "small";
  disabled?: boolean;
  /** Mounted when the dialog opens, so each opening starts afresh. */
  children: ReactNode;
}

export function Action(props: ActionProps) {
  const { label, needs = "operator", look, disabled } = props;
  const [opened, setOpened] = useState<ActionProps | null>(null);
  // Someone else's change may turn the button into its opposite. An open dialog keeps its meaning.
  const shown = opened?.label === label ? props : opened;
  const allowed = useHasRole(needs);
  return (
    <>
      <button
        type="button"
        className={look}
        disabled={disabled}
        aria-haspopup="dialog"
        onClick={() => setOpened(props)}
      >
        {!allowed && <Icon name="lock" />}
        {label}
      </button>
      {shown && (
        <Dialog title={shown.title} onClose={() => setOpened(null)}>
          <Restricted to={needs}>{shown.children}</Restricted>
          {!allowed && <DialogButtons dismiss="Close" />}
        </Dialog>
      )}
    </>
  );
}

interface Change<Reply> {
  call: Call;
  /** Shown for a moment once the call has succeeded. */
  done: string;
  then?: (reply: Reply) => void;
}

/** The change is an argument of `mutate`, since a live update may alter the props before the reply comes. */
function useChange<Reply>() {
  return useMutation({
    mutationFn: ({ call }: Change<Reply>) => send<Reply>(call),
    async onSuccess(reply, { call, done, then }) {
      toast(done);
      // A page about something deleted must be left first; one about something new needs it loaded first.
      const deleting = call.method === "DELETE";
      if (deleting) flushSync(() => then?.(reply));
      await queryClient.invalidateQueries({ predicate: (query) => query.queryKey.length > 1 && !query.meta?.dryRun });
      if (!deleting) then?.(reply);
    },
  });
}

interface ConfirmProps<Reply, Preview> extends Change<Reply> {
  submit: string;
  danger?: boolean;
  /** Draws the answer to a dry run, which must succeed before the call can be made. */
  preview?: (answer: Preview) => ReactNode;
  /** The call that carries out just what the preview showed. If it is refused, the preview is drawn anew. */
  approve?: (answer: Preview) => Call;
  ready?: (answer: Preview | undefined) => boolean;
  children?: ReactNode;
}

export function Confirm<Reply, Preview = DryRun>(props: ConfirmProps<Reply, Preview>) {
  const { call, submit, danger, preview, approve, ready = () => true, children } = props;
  const close = use(CloseDialog);
  const change = useChange<Reply>();
  const dryRun = useQuery({
    queryKey: ["dry run", call],
    queryFn: () => send<Preview>({ ...call, path: withQuery(call.path, "dry_run=true") }),
    enabled: preview !== undefined && change.isIdle,
    meta: { dryRun: true },
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const error = change.error ?? dryRun.error;
  const isShown = dryRun.isSuccess && !(approve && dryRun.isFetching);
  const possible = !change.isPending && (!preview || isShown) && ready(dryRun.data);
  return (
    <form
      className="stack"
      onChange={() => change.isError && change.reset()}
      onSubmit={(event) => {
        event.preventDefault();
        const approved = approve && dryRun.isSuccess ? approve(dryRun.data) : call;
        change.mutate(
          { ...props, call: approved },
          { onSuccess: close, onError: () => approve && void dryRun.refetch() },
        );
      }}
    >
      {children}
      {dryRun.isLoading && <Loading />}
      {preview && dryRun.isSuccess && preview(dryRun.data)}
      {error && <Notice tone="critical">{sentence(error.message)}</Notice>}
      <DialogButtons dismiss="Cancel">
        <button className={danger ? "primary danger" : "primary"} disabled={!possible}>
          {change.isPending ? "Working…" : submit}
        </button>
      </DialogButtons>
    </form>
  );
}

export function effects(answer: DryRun) {
  return (
    <div className="effects">
      <h3>What will happen</h3>
      <ul>
        {answer.effects.map((effect) => (
          <li key={effect}>{sentence(effect)}</li>
        ))}
      </ul>
    </div>
  );
}
