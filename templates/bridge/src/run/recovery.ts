// Opening a thread, which first closes a run that its Lambda left unfinished.
import { setTimeout as sleep } from "node:timers/promises";
import { EventType } from "@ag-ui/core";
import type { Conversation } from "../conversation/conversation";
import { timing } from "../limits";
import { type Head, isRunning, type Thread } from "../store/thread";
import { Progress, runError } from "./closing";
import { isTerminal, RECOVERY_POSITION } from "./frames";

/** Each repeat means that another instance moved the thread on between two reads. */
const MAX_ATTEMPTS = 5;

export interface Opened {
  head: Head | undefined;
  /** As it stood before any run that is still going. */
  conversation: Conversation;
}

export async function openThread(thread: Thread): Promise<Opened> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const head = await currentHead(thread);
    const conversation = await thread.conversation(head);
    if (conversation) return { head, conversation };
  }
  throw new Error("the thread's saved conversation is missing");
}

export async function currentHead(thread: Thread): Promise<Head | undefined> {
  let head = await thread.head();
  // An edit is over in a moment, and leaves nothing to follow.
  while (head?.isEdit && isRunning(head) && head.leaseUntil > Date.now()) {
    await sleep(timing.followMs);
    head = await thread.head();
  }
  if (!head || !isRunning(head) || head.leaseUntil > Date.now()) return head;
  if (!head.isEdit) await thread.mark(head, { unstopped: 1 });
  await recover(thread, head);
  return thread.head();
}

/**
 * Ends the run from what its log holds. The next place in the log can be written only once, so
 * of a late writer and any number of rescuers, exactly one decides how the run went on.
 */
export async function recover(
  thread: Thread,
  head: Head,
  failure = runError("RUN_ABANDONED", "The bridge stopped before the run had finished."),
): Promise<void> {
  const conversation = await thread.conversation(head);
  if (!conversation) return;
  const progress = new Progress(conversation);
  const batches = await thread.log(head.run);
  const logged = batches.flatMap((batch) => batch.events);
  for (const event of logged) progress.observe(event);
  if (!head.isEdit && !isTerminal(logged.at(-1))) {
    const events = progress.close(failure);
    if (logged.length === 0) {
      events.unshift({ type: EventType.RUN_STARTED, threadId: thread.id, runId: head.runId });
    }
    const closing = { index: batches.length, first: RECOVERY_POSITION, events };
    if (!(await thread.append(head.run, closing))) return;
    for (const event of events) progress.observe(event);
  }
  await thread.save(head, conversation);
}
