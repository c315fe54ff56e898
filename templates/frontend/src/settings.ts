import { z } from "zod";

const FILE = "aws-exports.json";

const settingsSchema = z.object({
  authority: z.string().url(),
  client_id: z.string().min(1),
  redirect_uri: z.string().url(),
  post_logout_redirect_uri: z.string().url(),
  scope: z.string().default("openid email profile"),
  automaticSilentRenew: z.boolean().default(true),
  loginUrl: z.string().url(),
  copilotKitRuntimeUrl: z.string().url(),
  appName: z.string().default("Assistant"),
});

export type Settings = z.infer<typeof settingsSchema>;

/** Settings are a file beside the page, so that one build serves every stack. */
export async function loadSettings(): Promise<Settings> {
  const response = await fetch(`./${FILE}`, { cache: "no-cache" });
  const content: unknown = await response.json().catch(() => undefined);
  if (!response.ok || content === undefined) {
    throw new Error(`${FILE} is missing or is not JSON. \`corelift deploy\` puts it beside the page.`);
  }
  const settings = settingsSchema.safeParse(content);
  if (!settings.success) {
    const keys = settings.error.issues.map((issue) => issue.path.join(".")).join(", ");
    throw new Error(`${FILE} has no valid value for: ${keys}. Run \`corelift deploy\` to write it again.`);
  }
  // A sign-in must come back to where it began, and a site may have a domain of its own as well.
  if (new URL(settings.data.redirect_uri).origin === location.origin) return settings.data;
  const home = `${location.origin}/`;
  return { ...settings.data, redirect_uri: home, post_logout_redirect_uri: home };
}
