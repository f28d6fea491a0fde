import type { Problem } from "./types";

export const API = "/api/v1";
const READ_TIMEOUT_MS = 8000;

export interface Call {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  body?: object;
  headers?: Record<string, string>;
}

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

// A group's name may hold : and @. A path can carry both as they are, and the router would not unescape them.
const escapeName = (name: string | number) => encodeURIComponent(name).replace(/%3A|%40/g, decodeURIComponent);

/** A template tag for paths, which escapes each name put into one. */
export function url(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  return String.raw(parts, ...names.map(escapeName));
}

export function withQuery(path: string, query: string): string {
  return `${path}${path.includes("?") ? "&" : "?"}${query}`;
}

/** The path with a query of those fields that are neither undefined nor empty. */
export function asking(path: string, query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return `${path}?${given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&")}`;
}

export async function send<Reply>({ method, path, body, headers }: Call): Promise<Reply> {
  const response = await fetch(API + path, {
    method,
    headers: { "X-Redoubt-Request": "1", ...(body && { "Content-Type": "application/json" }), ...headers },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: method === "GET" ? AbortSignal.timeout(READ_TIMEOUT_MS) : null,
  }).catch(() => {
    const doubt = method === "GET" ? "" : " The request may or may not have taken effect.";
    throw new ApiError(0, `The cluster daemon did not answer.${doubt}`);
  });
  if (response.ok) return (response.status === 204 ? undefined : await response.json()) as Reply;

  const problem = (await response.json().catch(() => null)) as Problem | null;
  throw new ApiError(response.status, problem?.detail ?? `The server answered ${response.status}.`);
}
