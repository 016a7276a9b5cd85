// A link's secret follows the #, which browsers send to no server. It is posted from here instead.
function signIn() {
  const secret = location.hash.slice(1);
  if (!secret.startsWith("vclab_")) return;
  history.replaceState(null, "", location.pathname);
  const form = document.getElementById("signin");
  form.link.type = "hidden";
  form.link.value = secret;
  form.submit();
}

addEventListener("hashchange", signIn);
signIn();
