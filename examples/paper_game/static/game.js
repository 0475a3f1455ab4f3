// The little that htmx leaves to do. Without scripts the site still works, but does not update by itself.

document.cookie = `game_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

const away = document.getElementById("away");
const isPoll = (event) => event.detail.elt.id === "poll";

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event) && document.hidden) event.preventDefault();
});

// A poll that fails leaves the poller in place, so it tries again, and its first success takes the notice away.
document.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.status === 200) away.hidden = true;
});
for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, (event) => {
    if (!isPoll(event)) return;
    const cause = event.detail.xhr.status === 503 ? "The database is away." : "The site is not answering.";
    away.textContent = `${cause} What you see may be out of date. Trying again…`;
    away.hidden = false;
  });
}

// Replacing a button while it is pressed would lose the click.
let pressing = false;
document.addEventListener("pointerdown", () => (pressing = true));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
  document.addEventListener(end, () => (pressing = false));
}
document.addEventListener("htmx:beforeSwap", (event) => {
  if (pressing && isPoll(event)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu.contains(event.target)));
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
});

// On a phone, a mistake may be far below the top of the page.
document.querySelector("[aria-invalid=true]")?.focus();
document.querySelector(".notice.problem")?.scrollIntoView({ block: "center" });
