// Saves a change to a thread's state with no run of the agent.
import { mergeState } from "../conversation/state";
import { Refusal, threadDeleted } from "../errors";
import { isRunning, type Thread } from "../store/thread";
import { openThread } from "./recovery";

/** An edit is repeated soon after its answer is lost, if at all. */
const REMEMBERED_EDITS = 200;

export interface Edit {
  /** A repeat of an edit that was saved changes nothing. */
  id: string;
  base: unknown;
  state: unknown;
}

export interface Edited {
  state: unknown;
  /** The client's version, moved past this edit if it was the latest before it. */
  version: number | undefined;
}

export async function editState(thread: Thread, edit: Edit, version?: number): Promise<Edited> {
  const { head: previous, conversation } = await openThread(thread);
  if (version !== undefined && thread.wasDeletedSince(version)) throw threadDeleted();
  const { saved } = conversation;
  if (saved.edits?.includes(edit.id)) return { state: saved.state, version };

  const head = !isRunning(previous) && (await thread.claim(previous, { isEdit: 1 }));
  saved.state = mergeState(edit.base, edit.state, saved.state);
  saved.edits = [...(saved.edits ?? []), edit.id].slice(-REMEMBERED_EDITS);
  if (!head || !(await thread.save(head, conversation))) {
    throw new Refusal(409, "thread_already_running", "A run holds the thread. Try again after it.");
  }
  return { state: saved.state, version: version === head.saved ? head.run : version };
}
