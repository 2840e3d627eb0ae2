const PATHS = {
  overview: "M2.5 2.5h4.5v6h-4.5zM9 2.5h4.5v3h-4.5zM9 7.5h4.5v6h-4.5zM2.5 10.5h4.5v3h-4.5z",
  runs: "M1.5 8.5h3l2-5.5 3 10 1.8-4.5h3.2",
  explore: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.4 10.4l3.1 3.1",
  sources: "M8 2v7.5M5 6.8l3 3 3-3M2.5 10.5v3h11v-3",
  triggers: "M9 1.8 3.5 9h4l-.5 5.2L12.5 7h-4z",
  agents: "M3 5.5h10v8h-10zM8 5.5v-3M6 9v1M10 9v1",
  skills: "M8 4c-1.3-1-3.3-1.2-5.5-1v9.5c2.2-.2 4.2 0 5.5 1 1.3-1 3.3-1.2 5.5-1V3c-2.2-.2-4.2 0-5.5 1zM8 4v9.5",
  projects: "M2 3.5h4.2l1.5 1.8H14v7.7H2z",
  audit: "M3.5 2h9v12h-9zM6 5.5h4M6 8h4M6 10.5h2",
  settings:
    "M2 5h7M12 5h2M2 11h2M7 11h7M10.5 3.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3zM5.5 9.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3z",
  ask: "M2.5 3h11v8h-6l-3 2.5V11h-2z",
  plus: "M8 3.5v9M3.5 8h9",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  check: "M3.5 8.5l3 3 6-7",
  up: "M4 9.5l4-4 4 4",
  left: "M9.5 4l-4 4 4 4",
  right: "M6.5 4l4 4-4 4",
  menu: "M2.5 4.5h11M2.5 8h11M2.5 11.5h11",
  theme: "M8 2.5a5.5 5.5 0 1 0 5.4 6.5A4.5 4.5 0 0 1 8 2.5z",
  leave: "M6.5 2.5h-4v11h4M6 8h8M11 5l3 3-3 3",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
