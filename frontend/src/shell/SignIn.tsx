import { useState } from "react";
import { setKey } from "../api/key";
import { Field } from "../form/Field";
import { Form } from "../form/Form";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";

export function SignIn({ fault }: { fault?: string }) {
  const [typed, setTyped] = useState("");
  // People paste the whole sign-in link too.
  const key = new URLSearchParams(typed.split("#")[1]).get("key") ?? typed;
  return (
    <main className="gate">
      <img src="/favicon.svg" alt="" width={36} height={36} />
      <h1>Sign in to Tares</h1>
      <Form error={null} onSubmit={() => setKey(key.trim())}>
        {fault && <Notice tone="bad">{fault}</Notice>}
        <Field
          label="API key"
          path="key"
          hint="`tares up` prints a sign-in link. On AWS, the first key is in the secret that the stack's output `AdminKeySecret` names."
        >
          {(input) => (
            <input
              {...input}
              type="password"
              autoComplete="current-password"
              required
              value={typed}
              onChange={({ target }) => setTyped(target.value)}
            />
          )}
        </Field>
        <Button type="submit" look="primary">
          Sign in
        </Button>
      </Form>
    </main>
  );
}
