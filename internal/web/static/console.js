// What both consoles share: the connection, the machine's state, and the buttons.

export const byId = id => document.getElementById(id);
export const display = byId("display");
const root = byId("console");

const tones = { connected: "good", stopped: "idle", saved: "idle", unknown: "bad", missing: "bad", stuck: "warn", paused: "warn", unavailable: "warn" };

function show({ open, state, text, fault }) {
  const word = open ? "connected" : state === "ready" ? "unavailable" : state || "connecting";
  Object.assign(byId("state"), { textContent: word, className: "pill " + (tones[word] || "busy") });
  byId("why").textContent = text || "";
  byId("fault").textContent = fault || "";
  byId("veil").hidden = open;
  for (const button of root.querySelectorAll("[data-live]")) button.disabled = !open;
}

// A browser does not say why a websocket was refused, but the page's own address does.
async function refused() {
  const answer = await fetch(location.href, { method: "HEAD", redirect: "manual" }).catch(() => null);
  return [401, 403, 404].includes(answer?.status);
}

// connect keeps a websocket open. It calls opened with it each time that the console opens, and output with the console's bytes.
export function connect({ opened, output }, wait = 250) {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + root.dataset.socket);
  let last, openedAt;
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    if (typeof data !== "string") return output(new Uint8Array(data));
    show(last = JSON.parse(data));
    if (last.open) {
      openedAt ??= Date.now();
      opened(socket);
    }
  };
  socket.addEventListener("close", async () => {
    if (!last || last.open || last.state) show({ open: false, text: "Reconnecting…" });
    if (!last && await refused()) {
      return show({ open: false, state: "unavailable", text: "This console is no longer open to you. You may need to sign in again." });
    }
    if (Date.now() - openedAt > 2000) wait = 250;
    // At random, so that a class does not come back all at once.
    setTimeout(connect, wait * (1 + Math.random()), { opened, output }, Math.min(2 * wait, 4000));
  });
}

// mayFocus keeps a console that comes back from taking the keyboard from somebody who has left it.
export const mayFocus = () => document.activeElement === document.body || display.contains(document.activeElement);

const pressed = button => button.getAttribute("aria-pressed") === "true";

function toggle(button, on = !pressed(button)) {
  button.setAttribute("aria-pressed", on);
  return on;
}

// takeControl reports whether the Ctrl button is down, and lets it up.
export function takeControl() {
  const down = pressed(byId("control"));
  toggle(byId("control"), false);
  return down;
}

// wire makes the buttons work. press takes the name of a key, and zoom whether to show the actual size.
export function wire({ press, zoom, focus, keyboard }) {
  byId("zoom").onclick = () => zoom(toggle(byId("zoom")));
  byId("control").onclick = () => toggle(byId("control"));
  byId("keyboard").onclick = keyboard;
  for (const button of root.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
  // A phone puts its keyboard away if a button takes the focus.
  byId("keys").onmousedown = event => event.preventDefault();

  byId("full").hidden = !document.fullscreenEnabled;
  byId("full").onclick = () => document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen().then(focus);
  document.addEventListener("fullscreenchange", () => {
    byId("full").textContent = document.fullscreenElement ? "Leave full screen" : "Full screen";
    // Where it is offered, this gives the guest Esc and the browser's own shortcuts.
    if (document.fullscreenElement) navigator.keyboard?.lock().catch(() => {});
  });

  // The guest gets Tab and Esc, so the way out is a chord that guests do not use.
  display.parentElement.addEventListener("keydown", event => {
    if (!event.ctrlKey || !event.shiftKey || event.code !== "Period") return;
    event.preventDefault();
    event.stopPropagation();
    display.dispatchEvent(new Event("leave"));
    byId("zoom").focus();
  }, true);
}
