import { createRoot } from "react-dom/client";
import { config as configureZod } from "zod/v4/core";
import { App } from "./App";
import { Session } from "./auth/session";
import { messageOf } from "./errors";
import { loadSettings } from "./settings";
import { ignoreDoubleClicks, keepFocus } from "./ui/input";
import { Splash } from "./ui/Splash";
import { restoreTheme } from "./ui/theme";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/chat.css";
import "./styles/tools.css";

// The page's security policy forbids `eval`, which the AG-UI client's Zod would otherwise try.
configureZod({ jitless: true });

const root = createRoot(document.getElementById("root") as HTMLElement);

async function start(): Promise<void> {
  restoreTheme();
  ignoreDoubleClicks();
  keepFocus();
  root.render(<p className="splash muted">Loading…</p>);
  const settings = await loadSettings();
  document.title = settings.appName;
  const session = new Session(settings);
  await session.restore();
  root.render(<App settings={settings} session={session} />);
}

start().catch((error: unknown) =>
  root.render(
    <Splash
      title="The app could not start"
      problem={messageOf(error)}
      action="Reload"
      onAction={() => location.reload()}
    />,
  ),
);
