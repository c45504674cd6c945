// The light or dark colour scheme: the system's, unless the user toggled it.

const systemDark = matchMedia("(prefers-color-scheme: dark)");

export function isDark() {
  return (localStorage.getItem("scheme") ?? (systemDark.matches ? "dark" : "light")) === "dark";
}

export function toggleScheme() {
  const wasDark = isDark();
  if (wasDark === systemDark.matches) localStorage.setItem("scheme", wasDark ? "light" : "dark");
  else localStorage.removeItem("scheme");
  applyScheme();
}

function applyScheme() {
  document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
  dispatchEvent(new Event("schemechange"));
}

systemDark.addEventListener("change", applyScheme);
applyScheme();
