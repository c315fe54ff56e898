import { useCallback, useState } from "react";
import { userKey } from "../storage";
import type { OpenThread } from "../threads/useOpenThread";

/** What the user has typed and not sent, kept on this device for each conversation. */
export function useDraft(
  accountId: string,
  thread: OpenThread,
  isEmpty: boolean,
): [string, (text: string) => void] {
  const own = userKey(accountId, `draft/${thread.id}`);
  // An empty conversation is in no list, so the next new one takes its draft over.
  const next = userKey(accountId, "draft/new");
  const [draft, setDraft] = useState(() => localStorage.getItem(thread.isNew ? next : own) ?? "");

  const change = useCallback(
    (text: string) => {
      setDraft(text);
      for (const key of isEmpty ? [own, next] : [own]) {
        if (text) localStorage.setItem(key, text);
        else localStorage.removeItem(key);
      }
    },
    [own, next, isEmpty],
  );
  return [draft, change];
}
