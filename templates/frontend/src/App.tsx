import { lazy, Suspense, type ReactNode } from "react";
import { AccountContext } from "./auth/account";
import type { Session } from "./auth/session";
import type { Settings } from "./settings";
import { useStore } from "./store";
import { Boundary } from "./ui/Boundary";
import { Splash } from "./ui/Splash";

// Loaded apart, so that the sign-in page does not wait for CopilotKit.
const Workspace = lazy(() => import("./Workspace"));

export function App({ settings, session }: { settings: Settings; session: Session }): ReactNode {
  const { account, problem } = useStore(session.view);
  if (!account) {
    return (
      <Splash title={settings.appName} problem={problem} action="Sign in" onAction={session.signIn}>
        Your conversations are kept, and follow you to any device.
      </Splash>
    );
  }
  return (
    <Boundary
      fallback={<Splash title="Something went wrong" action="Reload" onAction={() => location.reload()} />}
    >
      <Suspense fallback={<p className="splash muted">Loading…</p>}>
        <AccountContext value={account}>
          <Workspace key={account.id} settings={settings} session={session} />
        </AccountContext>
      </Suspense>
    </Boundary>
  );
}
