import type { FleetError } from "../../../../core/errors.js";
import { hasToken, switchToken } from "../api.js";

export function SignIn({ refusal }: { refusal: FleetError }) {
  return (
    <form
      class="sign-in card"
      onSubmit={(event) => {
        event.preventDefault();
        switchToken((event.currentTarget.elements[0] as HTMLInputElement).value.trim());
      }}
    >
      <h1 class="brand">
        <img src="icon.svg" alt="" width="26" height="26" /> taskfleet
      </h1>
      {hasToken() && (
        <p class="banner failed" role="alert">
          {refusal.message}
        </p>
      )}
      <label>
        Token
        <input type="password" required autofocus pattern="\s*[!-~]+\s*" autocomplete="off" placeholder="tf_…" />
      </label>
      <button type="submit" class="primary">
        Sign in
      </button>
      <p class="muted">This gateway needs a token. It stays in this tab until you close it. An admin makes one with:</p>
      <pre>taskfleet token create --role read</pre>
    </form>
  );
}
