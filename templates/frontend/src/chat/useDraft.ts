import { useCallback, useState } from "react";
import { userKey } from "../storage";
import type { OpenThread } from "../threads/useOpenThread";

const keyOf = (accountId: string, threadId: string): string => userKey(accountId, `draft/${threadId}`);

export function forgetDraft(accountId: string, threadId: string): void {
  localStorage.removeItem(keyOf(accountId, threadId));
}

/** What the user has typed and not sent, kept on this device for each conversation. */
export function useDraft(
  accountId: string,
  thread: OpenThread,
  isEmpty: boolean,
): [string, (text: string) => void] {
  const own = keyOf(accountId, thread.id);
  // An empty conversation is in no list, so the next new one takes its draft over.
  const next = keyOf(accountId, "new");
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
