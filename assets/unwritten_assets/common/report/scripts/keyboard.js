// Which key does what. A control that has the focus keeps the keys that it needs.

import { byId } from "report/dom.js";

const ARROWS = /^(Arrow|Page|Home|End)/;

/** A letter goes by its place on the keyboard if the layout has no Latin letters. */
function nameOf(event) {
  const isForeign = /^\P{ASCII}$/u.test(event.key) && event.code.startsWith("Key");
  if (isForeign) return event.code.slice(3).toLowerCase();
  if (event.key.length === 1) return event.key.toLowerCase();
  return event.shiftKey ? `Shift+${event.key}` : event.key;
}

function isForControl(target, name) {
  if (target.matches("textarea, input[type=search], select")) return true;
  if (target.matches("a")) return name === "Enter";
  return target.matches("button, summary, input") && (name === " " || name === "Enter");
}

/** `currentView` gives the view that is shown, and `everywhere` has the keys of all views. */
export function listen(currentView, everywhere) {
  addEventListener("keydown", (event) => {
    if (event.isComposing || byId("help").open) return;
    const action = actionFor(event, currentView(), everywhere);
    if (!action) return;
    event.preventDefault();
    action();
  });

  // After the mouse has used a control, the keys are the list's again.
  let isByPointer = false;
  addEventListener("pointerdown", () => {
    isByPointer = true;
  });
  addEventListener(
    "keydown",
    () => {
      isByPointer = false;
    },
    true,
  );
  const release = (controls) => () => {
    if (isByPointer && document.activeElement.matches(controls)) document.activeElement.blur();
  };
  addEventListener("click", release("a, button, summary, input[type=checkbox]"));
  addEventListener("change", release("select"));
}

function actionFor(event, view, everywhere) {
  const { target } = event;
  const name = nameOf(event);
  const toList = () => (view.list ? view.list.focus({ preventScroll: true }) : target.blur());
  const isAltGraph = event.getModifierState("AltGraph");
  if ((event.ctrlKey || event.metaKey) && !isAltGraph) {
    return target.matches("textarea") && (name === "Enter" || name === " ") ? view.keys[" "] : null;
  }
  if (event.altKey && ARROWS.test(name)) return null;
  if (name === "Escape") return toList;
  if (target === view.search && (name === "Enter" || name === "ArrowDown")) return toList;
  if (target.id === "note" && name === "Enter") return toList;
  if (isForControl(target, name)) return null;
  return view.keys[name] ?? everywhere[name];
}
