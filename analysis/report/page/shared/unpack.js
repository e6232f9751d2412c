// Undoes packed() of page.h.

function unpack(base64) {
  const deflated = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(
    new Blob([deflated]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}
