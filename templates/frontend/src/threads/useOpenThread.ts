import { useEffect, useLayoutEffect, useState } from "react";

export interface OpenThread {
  id: string;
  /** Made just now on this page, so there is nothing to load. */
  isNew: boolean;
}

function threadFor(id?: string | null): OpenThread {
  return id ? { id, isNew: false } : { id: crypto.randomUUID(), isNew: true };
}

export const threadInAddress = (): OpenThread =>
  threadFor(new URLSearchParams(location.hash.slice(1)).get("thread"));
const addressOf = ({ id }: OpenThread): string => `#${new URLSearchParams({ thread: id })}`;

/** The open thread lives in the address, so that reload, back and bookmarks work. No id opens a new one. */
export function useOpenThread(): [OpenThread, (id?: string) => void] {
  const [thread, setThread] = useState(threadInAddress);

  // At once: any later, this could overwrite an address that the user has gone to since.
  useLayoutEffect(() => history.replaceState(null, "", addressOf(thread)), [thread]);
  useEffect(() => {
    const follow = (): void => setThread(threadInAddress());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  function open(id?: string): void {
    if (id === thread.id) return;
    const next = threadFor(id);
    history.pushState(null, "", addressOf(next));
    setThread(next);
  }

  return [thread, open];
}
