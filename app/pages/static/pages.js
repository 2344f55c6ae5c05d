// Every page works without this. It adds the keys, and keeps the parts marked data-live fresh.

function step(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : Math.max(0, Math.min(rows.length - 1, at + by))]?.focus();
}

document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (event.isComposing) return;
  if (field) {
    if (event.key === "Escape") field.blur();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && field.name === "correction") {
      event.preventDefault();
      field.form.querySelector("button").click();
    }
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  // A key that is held down must not confirm one item after another.
  const target = !event.repeat && document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) {
    target.focus();
    target.select();
  } else {
    target.click();
  }
});

function swap(old, fresh) {
  const folds = old.querySelectorAll("details");
  fresh?.querySelectorAll("details").forEach((fold, index) => (fold.open ||= folds[index]?.open));
  old.replaceWith(fresh ?? "");
}

async function refresh() {
  const parts = [...document.querySelectorAll("[data-live]")];
  if (!parts.length) return;
  const reply = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (reply?.status === 401) return location.reload();
  if (reply?.ok) {
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const part of parts) {
      const inUse = part.contains(document.activeElement) || part.querySelector(".menu[open]");
      if (!inUse) swap(part, fresh.getElementById(part.id));
    }
  }
  setTimeout(refresh, 3000);
}

setTimeout(refresh, 1500);
