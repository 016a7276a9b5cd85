// Sends forms without leaving the page. Each of them works without this too.
const live = document.getElementById("live");
const toast = document.getElementById("toast");
const sending = new WeakSet();
let fade;

function say(text, bad) {
  toast.textContent = text;
  toast.className = bad ? "bad" : "";
  clearTimeout(fade);
  fade = setTimeout(() => toast.replaceChildren(), bad ? 12_000 : 4_000);
}

live.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  form.querySelector(":popover-open")?.hidePopover();
  try {
    const body = new URLSearchParams(new FormData(form));
    const answer = await fetch(form.action, { method: "POST", body, headers: { Accept: "text/plain" }, redirect: "error" });
    if (answer.headers.get("Content-Type")?.startsWith("text/plain")) say(await answer.text(), !answer.ok);
    else say(answer.status === 401 ? "You have been signed out." : "That was not accepted. Reload the page and try again.", true);
  } catch {
    say("The server did not answer, so that may not have been done.", true);
  } finally {
    sending.delete(form);
  }
});

live.addEventListener("click", async ({ target }) => {
  if (target.matches("button[aria-disabled]")) say(target.title, true);
  if (!target.matches(".copy")) return;
  const secret = target.parentNode.querySelector("code");
  try {
    await navigator.clipboard.writeText(secret.textContent);
    say("The password is copied.");
  } catch {
    secret.closest("details").open = true;
    getSelection().selectAllChildren(secret);
    say("This browser did not allow that. The password is selected, for you to copy.", true);
  }
});
