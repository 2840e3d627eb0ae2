import { useQuery } from "@tanstack/react-query";
import { type AroundNavHandler, Router } from "wouter";
import { hasStatus } from "../api/client";
import { keyStore } from "../api/key";
import { meQuery } from "../api/queries";
import { canReadExactly } from "../lib/json";
import { useStore } from "../lib/store";
import { mayLeave } from "../lib/unsaved";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Toasts } from "../ui/Toasts";
import { Routes } from "./Routes";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";

const askFirst: AroundNavHandler = (navigate, to, options) => {
  if (mayLeave()) navigate(to, options);
};

export function App() {
  const key = useStore(keyStore);
  if (!canReadExactly) {
    return (
      <main className="gate">
        <Notice tone="bad">This browser is too old. The console needs Chrome 123, Firefox 135 or Safari 18.4.</Notice>
      </main>
    );
  }
  return key ? <SignedIn key={key} /> : <SignIn />;
}

function SignedIn() {
  const me = useQuery(meQuery);
  if (hasStatus(me.error, 401)) return <SignIn fault="Tares does not know that key. It may have been revoked." />;
  if (me.data?.role === "ingest") return <SignIn fault="That key can only send events. Use one that can read." />;
  if (!me.data) {
    return (
      <main className="gate">
        <Loaded query={me}>{() => null}</Loaded>
      </main>
    );
  }
  return (
    <Router aroundNav={askFirst}>
      <Shell me={me.data}>
        <Routes />
      </Shell>
      <Toasts />
    </Router>
  );
}
