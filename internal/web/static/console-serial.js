import xterm from "/lib/xterm.js";
import { connect, display, mayFocus, takeControl, wire } from "./console.js";

// A serial line cannot tell the guest a size, so every viewer has the one that it assumes, and the type is scaled.
const cols = 80, rows = 24, actualFont = 15;
const term = new (xterm.Terminal || xterm)({
  cols, rows, fontSize: actualFont, scrollback: 5000, rendererType: "dom", screenReaderMode: !matchMedia("(pointer: coarse)").matches,
  fontFamily: "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
  theme: { background: "#000000", foreground: "#e4e8ed" },
});
term.open(display);

let socket, decoder, typedAt = 0, actualSize = false;

function fit() {
  const setFont = size => term.setOption ? term.setOption("fontSize", size) : term.options.fontSize = size;
  const screen = display.querySelector(".xterm-screen");
  let size = actualSize ? actualFont : Math.min(22, Math.floor(display.offsetWidth / cols / 0.58 * 2) / 2);
  setFont(size);
  while (!actualSize && size > 5 && (screen.offsetWidth > display.offsetWidth || screen.offsetHeight > display.offsetHeight)) setFont(size -= 0.5);
}
new ResizeObserver(fit).observe(display.parentElement);

function send(text) {
  if (socket?.readyState !== WebSocket.OPEN) return;
  if (text.length === 1 && takeControl()) text = String.fromCharCode(text.toUpperCase().charCodeAt(0) & 31);
  const bytes = new TextEncoder().encode(text);
  for (let at = 0; at < bytes.length; at += 1024) socket.send(bytes.subarray(at, at + 1024));
}

// A terminal answers questions such as where its cursor is. Only the viewer who is typing may, and never those in the scrollback.
const answer = /^\x1b\[[?>]?[\d;]*[Rcn]$/;
function typed(text) {
  if (!answer.test(text)) typedAt = Date.now();
  if (Date.now() - typedAt < 2000) send(text);
}
if (term.onData) term.onData(typed);
else term.on("data", typed);

const sequences = { Escape: "\x1b", Tab: "\t", ArrowUp: "\x1b[A", ArrowDown: "\x1b[B", ArrowRight: "\x1b[C", ArrowLeft: "\x1b[D" };
wire({
  press: name => typed(sequences[name]),
  focus: () => term.focus(),
  keyboard: () => term.focus(),
  zoom(actual) {
    actualSize = actual;
    fit();
  },
});

connect({
  opened(next) {
    // A new websocket begins with the scrollback.
    if (next !== socket) {
      if (socket) term.reset();
      [socket, decoder, typedAt] = [next, new TextDecoder(), 0];
    }
    if (mayFocus()) term.focus();
  },
  output: bytes => term.write(decoder.decode(bytes, { stream: true })),
});
