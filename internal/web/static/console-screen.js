import RFB from "/lib/novnc/core/rfb.js";
import keysyms from "/lib/novnc/core/input/keysymdef.js";
import { byId, connect, display, mayFocus, takeControl, wire } from "./console.js";

const named = {
  Backspace: 0xff08, Tab: 0xff09, Enter: 0xff0d, Escape: 0xff1b,
  ArrowLeft: 0xff51, ArrowUp: 0xff52, ArrowRight: 0xff53, ArrowDown: 0xff54, ShiftLeft: 0xffe1, ControlLeft: 0xffe3,
};
const typing = byId("typing");
let rfb, actualSize = false;

const hold = (name, down) => rfb?.sendKey(named[name], name, down);

function send(keysym, code, shifted) {
  const held = [takeControl() && "ControlLeft", shifted && "ShiftLeft"].filter(Boolean);
  for (const name of held) hold(name, true);
  rfb?.sendKey(keysym, code);
  for (const name of held) hold(name, false);
}

const press = name => send(named[name], name);

// QEMU finds a character's key on a US keyboard, but leaves Shift to us.
const type = character => character === "\n" ? press("Enter") : send(keysyms.lookup(character.codePointAt(0)), null, /[A-Z~!@#$%^&*()_+{}|:"<>?]/.test(character));

// A phone's keyboard edits text and reports no keys, so they are worked out from how a hidden field changes.
// The padding gives Backspace something to delete.
const padding = "\u200b".repeat(100);
let before;
const refill = () => typing.value = before = padding;
typing.onfocus = refill;
typing.oninput = event => {
  const [was, now] = [[...before], [...typing.value]];
  let same = 0;
  while (same < was.length && was[same] === now[same]) same++;
  was.slice(same).forEach(() => press("Backspace"));
  now.slice(same).forEach(type);
  before = typing.value;
  if (!event.isComposing) refill();
};

wire({
  press,
  focus: () => rfb?.focus(),
  keyboard: () => typing.focus(),
  zoom(actual) {
    actualSize = actual;
    scale();
  },
});

function scale() {
  if (!rfb) return;
  // A finger cannot reach scroll bars, so it drags the picture instead.
  const drag = actualSize && matchMedia("(pointer: coarse)").matches;
  Object.assign(rfb, { scaleViewport: !actualSize, clipViewport: drag, dragViewport: drag });
}

byId("reboot").onclick = () => {
  if (confirm("Send Ctrl-Alt-Del? It restarts many systems at once.")) rfb?.sendCtrlAltDel();
  rfb?.focus();
};

// The guest has seen these go down, and would never see them come up.
display.addEventListener("leave", () => {
  for (const name of ["ControlLeft", "ShiftLeft"]) hold(name, false);
  window.dispatchEvent(new Event("blur")); // at which noVNC lets go of all that it holds
});

connect({
  opened(socket) {
    rfb = new RFB(display, socket);
    Object.assign(rfb, { background: "none", showDotCursor: true });
    scale();
    Object.assign(display.querySelector("canvas"), { tabIndex: 0, ariaLabel: "The machine's screen. Ctrl Shift full stop leaves it." });
    rfb.addEventListener("connect", () => {
      display.dataset.connections = Number(display.dataset.connections || 0) + 1;
      if (mayFocus()) rfb.focus();
    });
  },
});
