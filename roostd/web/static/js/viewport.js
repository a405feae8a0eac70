// Fit the page above the on-screen keyboard, which covers a page without resizing it.

const MIN_KEYBOARD_PX = 120;

export function fitAboveKeyboard() {
  const view = window.visualViewport;
  const root = document.documentElement;
  const fit = () => {
    const isZoomed = view.scale > 1.01;
    const typing = !isZoomed && root.clientHeight - view.height > MIN_KEYBOARD_PX;
    root.classList.toggle("typing", typing);
    root.style.setProperty("--seen-height", `${view.height}px`);
    root.style.setProperty("--seen-top", `${view.offsetTop}px`);
  };
  view?.addEventListener("resize", () => {
    fit();
    const box = document.activeElement;
    if (box?.matches("input, textarea")) box.scrollIntoView({ block: "nearest" });
  });
  view?.addEventListener("scroll", fit);
}
