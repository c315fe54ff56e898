import type { ReactNode } from "react";

const LONGEST_SHOWN = 400;

interface Props {
  tone?: "calm" | "error";
  text: string;
  /** Buttons. */
  children?: ReactNode;
}

/** A long error names what failed at its start and, like a traceback, why at its end. */
function shortened(text: string): string {
  const [first = "", ...rest] = text.trim().split("\n");
  const ends = rest.length > 2 ? `${first}\n…\n${rest.at(-1)}` : text;
  if (ends.length <= LONGEST_SHOWN) return ends;
  return `${ends.slice(0, LONGEST_SHOWN / 2)} … ${ends.slice(-LONGEST_SHOWN / 2)}`;
}

export function Notice({ tone = "error", text, children }: Props): ReactNode {
  const short = shortened(text);
  return (
    <div className={`notice ${tone}`} role={tone === "error" ? "alert" : "status"}>
      <p>{short}</p>
      {children}
      {short !== text && (
        <details>
          <summary>Show all of it</summary>
          <pre tabIndex={0}>{text}</pre>
        </details>
      )}
    </div>
  );
}
