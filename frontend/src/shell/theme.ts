const STORED_AS = "tares.theme";
const { style } = document.documentElement;

style.colorScheme = localStorage.getItem(STORED_AS) ?? "";

/** Switches between the system's theme and the other one. */
export function switchTheme(): void {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme === other ? "" : other;
  localStorage.setItem(STORED_AS, style.colorScheme);
}
