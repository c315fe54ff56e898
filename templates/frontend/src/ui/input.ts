/** The first click often puts another button under the pointer: Stop for Send, or the next row's bin. */
export function ignoreDoubleClicks(): void {
  function onClick(event: MouseEvent): void {
    if (event.detail < 2 || !(event.target as Element).closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", onClick, { capture: true });
}

/** Whether a text field can take the focus without a keyboard coming up over the page. */
export function hasMouse(): boolean {
  return matchMedia("(hover: hover)").matches;
}

function isUsable(element: Element): boolean {
  return !element.matches(":disabled") && element.checkVisibility({ visibilityProperty: true });
}

/**
 * A browser drops the focus when its control is removed, hidden or disabled. This gives it to the
 * `data-home` field of the same part of the page, or else to the first one that shows.
 */
export function keepFocus(): void {
  let last: { control: Element; home?: HTMLElement | null } | undefined;
  addEventListener("pointerdown", () => (last = undefined));
  addEventListener("focusin", ({ target }) => {
    const control = target as Element;
    last = { control, home: control.closest(":has([data-home])")?.querySelector("[data-home]") };
  });
  new MutationObserver(() => {
    if (!last || isUsable(last.control)) return;
    const homes = [last.home, ...document.querySelectorAll<HTMLElement>("[data-home]")];
    const home = homes.find((field) => field && isUsable(field));
    last = undefined;
    (hasMouse() ? home : home?.closest<HTMLElement>("[tabindex]"))?.focus();
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["disabled", "data-pane"] });
}
