import type { ReactNode } from "react";
import { Notice } from "./Notice";

interface Props {
  title: string;
  problem?: string;
  action: string;
  onAction: () => void;
  children?: ReactNode;
}

/** A whole page with one thing to do. */
export function Splash({ title, problem, action, onAction, children }: Props): ReactNode {
  return (
    <main className="splash">
      <div className="card">
        <img src="./icon.svg" alt="" width={48} height={48} />
        <h1>{title}</h1>
        {children && <p className="muted">{children}</p>}
        {problem && <Notice text={problem} />}
        <button className="primary" autoFocus onClick={onAction}>
          {action}
        </button>
      </div>
    </main>
  );
}
