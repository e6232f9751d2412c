// Copies an element's text, and returns whether the browser allowed it. The text stays selected,
// so that the user can copy it otherwise.
async function copyText(element) {
  getSelection().selectAllChildren(element);
  try {
    await navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    // A page that is served without TLS has no such clipboard.
    return document.execCommand("copy");
  }
}
