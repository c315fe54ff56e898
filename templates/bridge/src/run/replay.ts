// What a client that connects is sent: the conversation so far, then any run that is going.
import { setTimeout as sleep } from "node:timers/promises";
import { timing } from "../limits";
import { type Batch, type Head, isRunning, type Thread } from "../store/thread";
import { THREAD_DELETED } from "./closing";
import { type Cursor, frameId, isTerminal, RECOVERY_POSITION, type Send } from "./frames";
import { currentHead, openThread } from "./recovery";
import { summary } from "./summary";

export async function replay(
  thread: Thread,
  after: Cursor | undefined,
  deadline: number,
  send: Send,
): Promise<void> {
  if (after && !after.inSummary && (await resume(thread, after, deadline, send))) return;

  const { head, conversation } = await openThread(thread);
  const run = head?.saved ?? 0;
  if (run > 0 || !head) {
    // If the thread has moved on, the rest of the old summary is replaced by the new one.
    const skipped = !after?.inSummary ? 0 : after.run === run ? after.position + 1 : 1;
    const { saved } = conversation;
    const { code, message } = THREAD_DELETED;
    if (!head && thread.deletedRun) saved.lastRunError = { code, message };
    summary(thread.id, run, saved).forEach((event, position, all) => {
      const id = frameId({ run, inSummary: true, position }, position === all.length - 1);
      if (position >= skipped) send(event, id);
    });
  }
  if (head && isRunning(head)) await follow(thread, head, -1, deadline, send);
}

/** Sends every event after the cursor. False if the log no longer reaches back that far. */
async function resume(
  thread: Thread,
  after: Cursor,
  deadline: number,
  send: Send,
): Promise<boolean> {
  const head = await currentHead(thread);
  if (!head || after.run > head.run) return false;
  let { run, position } = after;
  if (position === Infinity && run < head.run) [run, position] = [run + 1, -1];
  for (; run <= head.saved; [run, position] = [run + 1, -1]) {
    const batches = await thread.log(run);
    const last = batches.at(-1);
    if (last?.index !== batches.length - 1 || !isTerminal(last.events.at(-1))) return false;
    sendAfter(run, position, batches, send);
  }
  if (run !== head.run) return run > head.run;
  await follow(thread, head, position, deadline, send);
  return true;
}

/** Relays a run that another instance holds. At the deadline the client is left to reconnect. */
async function follow(
  thread: Thread,
  head: Head,
  position: number,
  deadline: number,
  send: Send,
): Promise<void> {
  if (!head.followed) await thread.mark(head, { followed: 1 });
  const progress = { stored: -1, index: 0 };
  for (let now: Head | undefined = head; Date.now() < deadline; now = await currentHead(thread)) {
    const isOver = now !== undefined && now.saved >= head.run;
    const batches = now ? await thread.log(head.run, progress.index) : [];
    const ended = isTerminal(batches.at(-1)?.events.at(-1));
    if (!now || (isOver && !ended)) return send(THREAD_DELETED);
    // The end is held back until the thread is free, so the client can run again at once.
    if (ended && !isOver) batches.pop();
    progress.stored = sendAfter(head.run, position, batches, send, progress.stored);
    progress.index += batches.length;
    if (isOver) return;
    await sleep(timing.followMs);
  }
}

/** Sends the events after `seen`. Returns the last position that the run itself stored. */
function sendAfter(run: number, seen: number, batches: Batch[], send: Send, stored = -1): number {
  for (const { first, events } of batches) {
    const isRecovery = first >= RECOVERY_POSITION;
    // A client that got more than was stored has other things open than the log has.
    const onlyTheEnd = isRecovery && seen > stored && seen < RECOVERY_POSITION;
    events.forEach((event, offset) => {
      const position = first + offset;
      if (isTerminal(event) ? seen < Infinity : position > seen && !onlyTheEnd) {
        send(event, frameId({ run, inSummary: false, position }, isTerminal(event)));
      }
    });
    if (!isRecovery) stored = first + events.length - 1;
  }
  return stored;
}
