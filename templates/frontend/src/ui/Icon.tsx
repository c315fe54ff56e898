import type { ComponentProps, ReactNode } from "react";

const PATHS = {
  calendar: "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5",
  chart: "M10 5a8 8 0 1 0 9 9h-9zM14 3v7h7a7 7 0 0 0-7-7z",
  chevron: "m10 7 5 5-5 5",
  close: "M6 6l12 12M18 6 6 18",
  cloud: "M7 18a4 4 0 0 1 0-8 5.2 5.2 0 0 1 10-1 4.5 4.5 0 0 1 0 9z",
  exit: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  list: "m4 7 2 2 3-4M4 17l2 2 3-4M13 7h7M13 17h7",
  menu: "M4 7h16M4 12h16M4 17h16",
  pencil: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  sun: "M8 12a4 4 0 1 0 8 0 4 4 0 1 0-8 0M12 3v2M12 19v2M3 12h2M19 12h2M5.5 5.5 7 7M17 17l1.5 1.5M5.5 18.5 7 17M17 7l1.5-1.5",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 24 24" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps extends ComponentProps<"button"> {
  icon: IconName;
  label: string;
}

export function IconButton({ icon, label, className = "", ...button }: IconButtonProps): ReactNode {
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={label} {...button}>
      <Icon name={icon} />
    </button>
  );
}
