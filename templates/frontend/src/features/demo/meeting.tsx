import { useState, type FormEvent, type ReactNode } from "react";
import { z } from "zod";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { defineTool, type ToolProps } from "../../tools/tool";

const PICKED = "The user picked ";
const DECLINED = "The user declined to schedule the meeting.";
const SUGGESTED_HOURS = [10, 14, 16];
const LONGEST_MINUTES = 24 * 60;

const parameters = z.object({
  reasonForScheduling: z.string().describe("What the meeting is for, in a few words"),
  meetingDuration: z.number().positive().describe("Its length in minutes"),
});

type Meeting = z.infer<typeof parameters>;

/** A date in the form that a `datetime-local` input takes. */
function inputValue(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** One time on each of the next working days. */
export function suggestedTimes(now: Date): Date[] {
  const day = new Date(now);
  return SUGGESTED_HOURS.map((hour) => {
    do day.setDate(day.getDate() + 1);
    while (day.getDay() === 0 || day.getDay() === 6);
    return new Date(day.getFullYear(), day.getMonth(), day.getDate(), hour);
  });
}

function describeChoice(start: string, minutes: string): string {
  const weekday = new Date(start).toLocaleDateString("en", { weekday: "long" });
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return `${PICKED}${weekday} ${start.replace("T", " at ")} (${timeZone}), for ${minutes} minutes.`;
}

function problemWith(start: string, minutes: string, now: Date): string | undefined {
  if (!/^\d{4}-/.test(start)) return "Give a date and a time.";
  if (inputValue(new Date(start)) !== start)
    return "That time does not exist, because the clocks go forward.";
  if (start < inputValue(now)) return "That time has passed.";
  if (!/^[1-9]\d*$/.test(minutes) || Number(minutes) > LONGEST_MINUTES) {
    return `A meeting lasts from 1 to ${LONGEST_MINUTES} minutes.`;
  }
}

function Picker({ args, respond }: ToolProps<Meeting>): ReactNode {
  const [now, setNow] = useState(() => new Date());
  const times = suggestedTimes(now);
  const [start, setStart] = useState(inputValue(times[0] ?? now));
  const [minutes, setMinutes] = useState(String(Math.min(Math.ceil(args.meetingDuration), LONGEST_MINUTES)));
  const problem = problemWith(start, minutes, now);

  function confirm(event: FormEvent): void {
    event.preventDefault();
    // The card may have been waiting for hours.
    const time = new Date();
    if (problemWith(start, minutes, time)) setNow(time);
    else respond(describeChoice(start, minutes));
  }

  return (
    <form className="picker" aria-label="Pick a time" onSubmit={confirm}>
      <div className="slots">
        {times.map((time) => (
          <button
            key={+time}
            type="button"
            aria-pressed={inputValue(time) === start}
            onClick={() => setStart(inputValue(time))}
          >
            <span>
              {time.toLocaleDateString(undefined, { weekday: "short", month: "short", day: "numeric" })}
            </span>{" "}
            <strong>{time.toLocaleTimeString(undefined, { timeStyle: "short" })}</strong>
          </button>
        ))}
      </div>
      <div className="row">
        <label>
          Starts
          <input
            type="datetime-local"
            required
            min={inputValue(now)}
            max="9999-12-31T23:59"
            value={start}
            onChange={({ target }) => setStart(target.value)}
          />
        </label>
        <label>
          Minutes
          <input
            type="number"
            required
            min={1}
            max={LONGEST_MINUTES}
            value={minutes}
            onChange={({ target }) => setMinutes(target.value)}
          />
        </label>
      </div>
      {problem && <Notice text={problem} />}
      <div className="row">
        <button className="primary" disabled={problem !== undefined}>
          Confirm
        </button>
        <button type="button" onClick={() => respond(DECLINED)}>
          Decline
        </button>
      </div>
    </form>
  );
}

function outcomeOf({ status, result }: ToolProps<Meeting>): string {
  if (result?.startsWith(PICKED)) return `You picked ${result.slice(PICKED.length)}`;
  if (result === DECLINED) return "You declined.";
  return status === "running" ? "One moment…" : "No longer waiting for an answer.";
}

function MeetingCard(props: ToolProps<Meeting>): ReactNode {
  const asking = props.status === "asking";
  return (
    <section className="card tool-card meeting" aria-label="Meeting">
      <header>
        <Icon name="calendar" />
        <div>
          <h3>{props.args.reasonForScheduling}</h3>
          <p className="muted">{asking ? "When would you like to meet?" : outcomeOf(props)}</p>
        </div>
      </header>
      {asking && <Picker {...props} />}
    </section>
  );
}

export const scheduleTime = defineTool({
  name: "scheduleTime",
  description: "Ask the user to pick a time for a meeting. They answer with a time, or decline.",
  parameters,
  asksUser: true,
  Component: MeetingCard,
});
