import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { adoptSession, logIn } from "../../api/session";
import { Input } from "../../components/Fields";
import { Notice } from "../../components/Status";
import { sentence } from "../../lib/format";

export function Login({ failure }: { failure: Error | null }) {
  const [token, setToken] = useState("");
  const login = useMutation({ mutationFn: logIn, onSuccess: adoptSession });
  const error = login.isIdle ? failure : login.error;
  return (
    <main className="login">
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          login.mutate(token.trim());
        }}
      >
        <img src="/icon.svg" alt="" />
        <h1>Log in to Redoubt</h1>
        <Input
          label="Access token"
          hint="Use a token that an admin made for you, or the admin token that the cluster daemon was started with."
          type="password"
          autoComplete="current-password"
          required
          autoFocus
          value={token}
          onChange={setToken}
        />
        {error && <Notice tone="critical">{sentence(error.message)}</Notice>}
        <button className="primary" disabled={login.isPending}>
          Log in
        </button>
      </form>
    </main>
  );
}
