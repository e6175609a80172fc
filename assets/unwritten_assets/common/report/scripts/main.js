// Shows the view that the address names, and starts listening to the keys.

import { address, href, onAddress, visit } from "report/address.js";
import { changesView, save } from "report/changes.js";
import { announce, byId } from "report/dom.js";
import { NO_FILTERS } from "report/filters.js";
import { listen } from "report/keyboard.js";
import { lexiconView } from "report/lexicon.js";
import { reviewView } from "report/review.js";

// The template has written these whole.
const written = { show() {}, keys: {} };
const views = new Map([
  ["", reviewView],
  ["words", lexiconView],
  ["scores", written],
  ["problems", written],
  ["changes", changesView],
]);
const tabs = [...document.querySelectorAll("nav a[data-view]")];
const CHECK_FIRST = {
  ...NO_FILTERS,
  view: "",
  id: "",
  at: "",
  problem: "",
  sort: "confidence",
  below: "1",
};

const NO_DOUBTS = "Nothing is to be checked first, as nothing has a confidence under 1.";

let shown = null;

const currentView = () => views.get(shown);

function show() {
  const name = tabs.some((tab) => tab.dataset.view === address.view) ? address.view : "";
  const isNew = name !== shown;
  if (isNew) currentView()?.leave?.();
  shown = name;
  for (const view of views.keys()) byId(view || "review").hidden = view !== name;
  for (const tab of tabs) {
    tab.href = href({ view: tab.dataset.view });
    tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
  }
  byId("check-first")?.setAttribute("href", href(CHECK_FIRST));
  currentView().show();
  if (isNew) (currentView().list ?? byId(name)).focus({ preventScroll: true });
}

function search() {
  if (!currentView().search) visit({ view: "" });
  currentView().search.focus();
  currentView().search.select();
}

const everywhere = {
  ...Object.fromEntries(tabs.map((tab, k) => [k + 1, () => visit({ view: tab.dataset.view })])),
  "/": search,
  "?": () => byId("help").showModal(),
  c: () => (byId("check-first") ? visit(CHECK_FIRST) : announce(NO_DOUBTS)),
  s: save,
};

byId("show-help").onclick = everywhere["?"];
byId("starting").remove();
onAddress(show);
listen(currentView, everywhere);
show();
