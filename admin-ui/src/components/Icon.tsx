const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const PATHS = {
  good: `${RING}M8 12.5l2.8 2.8L16 9.5`,
  warning: "M12 3.5 2.5 20h19zM12 10v4.5M12 17.3v.2",
  critical: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM9 9l6 6M15 9l-6 6",
  info: `${RING}M12 11v5.5M12 7.7v.2`,
  neutral: `${RING}M8.5 12h7`,
  busy: "M20 12a8 8 0 1 1-2.7-6M18 2.5V6.5h-4",
  overview: "M3 12h4l3-7 4 14 3-7h4",
  topology: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  hosts: "M4 4h16v7H4zM4 13h16v7H4zM7.5 7.5h.2M7.5 16.5h.2",
  primary: "M4 18 3 7l5.5 4L12 5l3.5 6L21 7l-1 11z",
  sentinel: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6z",
  slots: "M4 4h16v16H4zM4 9.3h16M4 14.7h16M9.3 4v16M14.7 4v16",
  failover: "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
  keys: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  backups: "M3 4h18v5H3zM5 9v11h14V9M10 13h4",
  jobs: `${RING}M10 8.5v7l5.5-3.5z`,
  events: "M9 6h12M9 12h12M9 18h12M4 6h.2M4 12h.2M4 18h.2",
  audit: "M6 3h9l4 4v14H6zM9.5 12h6M9.5 16h6",
  token: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM11.3 12.3 20 3.5M16.5 7l3 3",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  menu: "M4 6h16M4 12h16M4 18h16",
  exit: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
