// Filters, paging, copying and the theme. The findings past the first page wait as inert text.
"use strict";
const root = document.documentElement;
const byId = (id) => document.getElementById(id);
root.classList.add("live");

byId("theme").addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});

document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches(".copy")) return;
  const text = button.closest(".block").querySelector("pre");
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard interface.
    getSelection().selectAllChildren(text);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  byId("said").textContent = button.textContent;
  setTimeout(() => ((button.textContent = "Copy"), (byId("said").textContent = "")), 1500);
});

// A case begins with its header, so scroll on to its first marked line, or else to where the header ends.
function reveal({ target }) {
  const code = target.matches(".finding[open]") && target.querySelector(".code");
  if (!code) return;
  const marked = code.querySelector("mark");
  const first = marked ?? Array.from(code.children).find((line) => line.textContent.trim() && !line.querySelector(".c"));
  if (first) code.scrollTop = first.offsetTop - (marked ? code.clientHeight / 2 : 0);
}
document.addEventListener("toggle", reveal, true);

function manage(list, form) {
  const page = Number(list.dataset.page);
  const findings = Array.from(list.children, (element) => {
    const { kind, tool, status, ids, words } = element.dataset;
    return { element, kind, tool, status, ids: ids.split(" "), text: `${kind} ${tool} ${ids} ${words}`.toLowerCase() };
  });
  let shown = [];

  function built(finding) {
    if (finding.element.matches("script")) {
      const template = document.createElement("template");
      template.innerHTML = finding.element.textContent;
      finding.element = template.content.firstElementChild;
    }
    return finding.element;
  }

  function show(limit = page) {
    const chosen = new FormData(form);
    const [kinds, tool, status] = [chosen.getAll("kind"), chosen.get("tool"), chosen.get("status")];
    const words = chosen.get("words").toLowerCase().split(/\s+/);
    const matching = findings.filter(
      (one) =>
        (!kinds.length || kinds.includes(one.kind)) &&
        (!tool || one.tool === tool) &&
        (!status || one.status === status) &&
        words.every((word) => one.text.includes(word)),
    );
    shown = matching.slice(0, limit);
    list.replaceChildren(...shown.map(built));
    byId("tally").value = `${matching.length.toLocaleString("en")} of ${findings.length.toLocaleString("en")}`;
    byId("none").hidden = matching.length > 0;
    byId("more").hidden = matching.length <= limit;
  }

  // #f-ID opens a finding, also by the id of a duplicate that was folded into it.
  function follow() {
    const wanted = findings.find((one) => one.ids.some((id) => location.hash === `#f-${id}`));
    if (!wanted) return;
    if (!shown.includes(wanted)) {
      form.reset();
      form.elements.words.value = wanted.ids[0];
      show();
    }
    wanted.element.open = true;
    wanted.element.scrollIntoView();
    wanted.element.firstElementChild.focus();
  }

  form.addEventListener("input", () => show());
  form.addEventListener("reset", () => setTimeout(show)); // the fields are cleared after the event
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", () => {
    const first = shown.length;
    show(first + page);
    shown[first].element.firstElementChild.focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === form.elements.words) return;
    event.preventDefault();
    form.elements.words.focus();
  });
  addEventListener("hashchange", follow);
  show();
  follow();
}

if (byId("list")) manage(byId("list"), byId("filters"));
