// No key approves anything. That takes a click, or Enter on the button itself.
const PAGES: Record<string, string> = { a: "approvals", r: "runs", t: "tools", c: "accounts" };

let lastKey = "";

export function onKey(event: KeyboardEvent): void {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const isTyping =
    target instanceof HTMLElement && target.matches("input:not([type=checkbox]), select, textarea");
  if (key === "Escape" && isTyping) target.blur();
  if (isTyping || ctrlKey || metaKey || altKey) return;
  if (lastKey === "g" && PAGES[key]) location.hash = `#/${PAGES[key]}`;
  else if (key === "j" || key === "k") moveFocus(key === "j" ? 1 : -1);
  else if (key === "/") {
    event.preventDefault();
    document.querySelector<HTMLElement>("input[type=search]")?.focus();
  }
  lastKey = key;
}

function moveFocus(step: number): void {
  const stops = [...document.querySelectorAll<HTMLElement>("[data-stop]")];
  const at = stops.findLastIndex((stop) => stop.contains(document.activeElement));
  stops[Math.max(0, at + step)]?.focus();
}
