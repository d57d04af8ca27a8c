import { useState } from "preact/hooks";

import { hasToken } from "../api";
import { useTitle } from "../hooks";
import { replaceRoute } from "../route";

export function SignInPage() {
  useTitle("Sign in");
  const [text, setText] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    replaceRoute(`#token=${/(\w+)\s*$/.exec(text)?.[1] ?? "none"}`); // the whole address will do too
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src="icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to Cuttle</h1>
        <p>
          Open the address that <code>cuttle</code> printed, or paste its token. A gateway keeps the token
          in <code>console-token</code> in its data folder.
        </p>
        <div class="field">
          <label for="token">Token</label>
          <input
            id="token"
            type="password"
            autocomplete="off"
            required
            ref={(input) => void (text || input?.focus())}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
          {hasToken() && <small class="problem" role="alert">The last token was not accepted.</small>}
        </div>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
