// Hands the page's data to its view. `aria-busy` ends when all is drawn.

async function start() {
  const { title, version, data } = JSON.parse(document.getElementById("document").textContent);
  const main = document.querySelector("main");
  document.title = `${title} · etforge`;
  try {
    const parts = await showView(data);
    main.replaceChildren(
      el("div", { class: "stack" }, parts),
      el("footer", {}, `etforge ${version}`),
    );
  } catch (error) {
    main.replaceChildren(card("This page could not be drawn", String(error)));
    throw error;
  } finally {
    afterLayout(() => main.setAttribute("aria-busy", "false"));
  }
}

start();
