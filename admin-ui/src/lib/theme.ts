import { useSyncExternalStore } from "react";

const THEME = "redoubt.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const watchers = new Set<() => void>();

// Renders must not read `matches`: in Chromium, a read just after it changes swallows the change event.
const currentTheme = () => document.documentElement.style.colorScheme;

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? (prefersDark.matches ? "dark" : "light");
  watchers.forEach((notify) => notify());
}

function watchTheme(notify: () => void) {
  watchers.add(notify);
  return () => watchers.delete(notify);
}

export function toggleTheme() {
  localStorage.setItem(THEME, currentTheme() === "dark" ? "light" : "dark");
  applyTheme();
}

export const useTheme = () => useSyncExternalStore(watchTheme, currentTheme);

prefersDark.addEventListener("change", applyTheme);
applyTheme();
