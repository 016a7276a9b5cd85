// Refreshes the screens that are in view.
const period = 3000;

function inView(image) {
  const { top, bottom } = image.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

const mark = (image) => image.classList.toggle("broken", image.naturalWidth === 0);
const screens = () => document.querySelectorAll(".glass img");

// These events do not bubble, but they can be captured.
for (const kind of ["load", "error"]) {
  document.addEventListener(kind, ({ target }) => target.matches?.(".glass img") && mark(target), true);
}
for (const image of screens()) if (image.complete) mark(image);

setInterval(() => {
  if (document.hidden || document.body.classList.contains("stale")) return;
  for (const image of screens()) {
    // The old picture stays until the new one has come, and a slow one is not asked for twice.
    if (image.complete && inView(image)) image.src = image.src.split("?")[0] + "?t=" + Date.now();
  }
}, period);
