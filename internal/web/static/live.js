// Keeps #live as the server would draw it now.
const live = document.getElementById("live");
const link = document.getElementById("link");

// The server sends something at least every 25 seconds.
const longestSilence = 60_000;
const firstRetry = 500, slowestRetry = 20_000;

const keyOf = (node) => node.nodeName + "#" + (node.getAttribute?.(node.nodeName === "OPTION" ? "value" : "id") ?? "");

// These attributes are the viewer's, or wall.js's.
const isLocal = (element, name) => name === "open" || name === "data-left" || element.nodeName === "IMG";

// morph changes a node in place to be like another, so that focus, open details and what has been typed all stay.
function morph(node, model) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name) && !isLocal(node, name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value && !isLocal(node, name)) node.setAttribute(name, value);
  }
  morphChildren(node, model);
}

function morphChildren(node, model) {
  const spare = new Map();
  for (const child of node.childNodes) {
    const key = keyOf(child);
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(child);
  }
  const children = [...model.childNodes].map((wanted) => {
    const child = spare.get(keyOf(wanted))?.shift();
    if (child) morph(child, wanted);
    return child ?? wanted;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  // Moving an element takes its focus away, so the others move round the one that has it.
  let cursor = node.firstChild;
  for (const child of children) {
    if (child === cursor || (child.parentNode === node && child.contains(document.activeElement))) cursor = child.nextSibling;
    else node.insertBefore(child, cursor);
  }
}

function update(html) {
  const model = document.createElement("template");
  model.innerHTML = html;
  const section = document.activeElement.closest("#live section");
  morphChildren(live, model.content);
  // The button that was pressed may have gone, as a cancelled booking's does.
  if (section?.isConnected && document.activeElement === document.body) {
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
  }
  countDown();
}

function countDown() {
  for (const time of live.querySelectorAll("time")) {
    const minutes = Math.ceil((Date.parse(time.dateTime) - Date.now()) / 60_000);
    const parts = [[Math.floor(minutes / 60), "h"], [minutes % 60, "min"]].filter(([n]) => n > 0);
    if (minutes > 0 && minutes < 12 * 60) time.dataset.left = "in " + parts.flat().join(" ");
    else delete time.dataset.left;
  }
}

function warn(text) {
  link.hidden = !text;
  if (link.textContent !== text) link.textContent = text;
  document.body.classList.toggle("stale", !!text);
}

// A websocket is not told why it was refused, so this asks for the page.
async function shutOut() {
  try {
    const answer = await fetch(location.href, { method: "HEAD", redirect: "manual", signal: AbortSignal.timeout(10_000) });
    if (answer.status === 401) return "You have been signed out.";
    if (answer.type === "opaqueredirect" || answer.status === 403 || answer.status === 404) return "This page is no longer open to you.";
  } catch {
    // The server is out of reach, which says nothing about the viewer.
  }
  return "";
}

function connect(retry) {
  const socket = new WebSocket(location.origin.replace("http", "ws") + "/live" + location.pathname + location.search);
  let watchdog = setTimeout(lost, longestSilence);
  socket.onclose = lost;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lost, longestSilence);
    retry = firstRetry;
    if (data) update(data);
    warn("");
    live.dataset.connected = "";
  };

  async function lost() {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    delete live.dataset.connected;
    // Leaving the page closes its socket too, and that needs no warning.
    if (retry > firstRetry) {
      const why = await shutOut();
      if (why) {
        live.replaceChildren();
        warn(why + " ");
        link.append(Object.assign(document.createElement("a"), { href: "/", textContent: "Go to the first page" }));
        return;
      }
      warn("This page is out of date: the server cannot be reached. Trying again…");
    }
    // Chance keeps a whole class from coming back at the same moment.
    setTimeout(connect, retry * (0.5 + Math.random()), Math.min(2 * retry, slowestRetry));
  }
}

connect(firstRetry);
countDown();
setInterval(countDown, 15_000);
