// Sizes and times, each with the reason for its value. docs/conversations.md lists them for users.

const MIB = 1024 * 1024;

/** Lambda takes 6 MB for the whole proxy event, in which the body is escaped once more. */
export const MAX_BODY_BYTES = 4 * MIB;
/** Far above real state, far below what overflows the stack when it is copied. */
export const MAX_NESTING = 100;
/** The official client gives up on a frame at 10 MiB. */
export const MAX_EVENT_CHARS = 8 * MIB;
/** A longer conversation is sent in parts: a character can take three bytes. */
export const MAX_SNAPSHOT_CHARS = 3 * MIB;
export const THREADS_PER_PAGE = 50;
/** A search reads each conversation, so a page of one looks at this many and may find none. */
export const THREADS_SEARCHED_PER_PAGE = 200;

export const timing = {
  /** How long a dead Lambda can hold its thread. Allows for two missed renewals. */
  leaseMs: 15_000,
  renewMs: 5_000,
  /** How often a run looks for a stop request or a follower. */
  watchMs: 400,
  /** How often a follower looks for new events. */
  followMs: 150,
  /** The first wait before a batch is written. It doubles while nobody follows the run. */
  minFlushMs: 300,
  maxFlushMs: 3_000,
  /** The wait while a run is followed: 1,000 tokens at 50 a second still take under 50 writes. */
  followedFlushMs: 750,
  /** Left before the Lambda's timeout to close a run and save it. */
  closingMs: 5_000,
  /** Given to an agent to clean up after its last event. */
  drainMs: 2_000,
  /** How long a stop request waits for the thread to become free. */
  stopMs: 5_000,
  /** Given to AgentCore to stop a session. It fits inside `closingMs` and `stopMs`. */
  stopSessionMs: 3_000,
  /** Memory deletes five of a session's events in a second. */
  eraseEventMs: 200,
  /** How long after a delete Memory may still extract records. No Lambda is erasing by then. */
  settleMs: 20 * 60_000,
  /** Well inside the shortest idle limit of API Gateway, which is 30 seconds. */
  heartbeatMs: 15_000,
};
