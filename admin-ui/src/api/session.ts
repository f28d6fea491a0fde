import { createContext, use } from "react";
import { ApiError, send } from "./client";
import { queryClient, SESSION_KEY } from "./queries";
import type { Role, Session } from "./types";

// Scripts cannot see the cookie. This note saves a first visit from a request that is sure to be refused.
const LOGGED_IN = "redoubt.logged-in";

export const ROLES: Role[] = ["viewer", "operator", "admin"];
export const SessionContext = createContext<Session | null>(null);

export const useSession = () => use(SessionContext)!;
export const useHasRole = (least: Role) => ROLES.indexOf(useSession().role) >= ROLES.indexOf(least);

export async function logIn(token: string): Promise<Session> {
  if (/[^ -~]/.test(token)) throw new Error("That is not a token: it holds characters that no token has.");
  const headers = { Authorization: `Bearer ${token}` };
  const session = await send<Session>({ method: "POST", path: "/session", headers });
  localStorage.setItem(LOGGED_IN, "yes");
  return session;
}

export async function logOut(): Promise<void> {
  await send({ method: "DELETE", path: "/session" });
  localStorage.removeItem(LOGGED_IN);
  location.assign("/");
}

export function adoptSession(session: Session) {
  queryClient.removeQueries({ predicate: (query) => query.queryKey[0] !== SESSION_KEY[0] });
  queryClient.setQueryData(SESSION_KEY, session);
}

export const tokenInLink = () => new URLSearchParams(location.hash.slice(1)).get("token");

/** Logs in by the link that opened the page, or else by the cookie. Null when there is neither. */
export async function resumeSession(): Promise<Session | null> {
  const token = tokenInLink();
  if (token) {
    history.replaceState(null, "", location.pathname + location.search);
    return logIn(token);
  }
  if (!localStorage.getItem(LOGGED_IN)) return null;
  try {
    return await send<Session>({ method: "GET", path: "/session" });
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 401)) throw error;
    localStorage.removeItem(LOGGED_IN);
    return null;
  }
}
