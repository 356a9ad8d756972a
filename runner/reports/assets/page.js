"use strict";
// Text from agents and traces enters the page only through `make`, as text nodes.
// The URL's fragment holds the filters and the open trial, and `show` follows it.

const byId = (id) => document.getElementById(id);
const rows = [...byId("matrix").tBodies[0].rows];
const dialog = byId("trials");
const FILTERS = ["search", "tag", "outcome"];
const NO_TRIAL = { case: "", arm: "", run: "" };
const STANDINGS = Object.fromEntries(JSON.parse(dialog.dataset.standings));

/** These would not show, or would make an answer read otherwise than it was graded. */
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spelt = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
const visible = (child) => (typeof child === "string" ? child.replace(CONTROL, spelt) : child);

const SQL_TOKEN =
  /(--.*|'[^'\n]*'|\b(?:select|from|where|group by|order by|having|limit|with|as|on|using|and|or|not|in|is|like|glob|between|case|when|then|else|end|(?:left |cross |inner )?join|union|distinct|desc|over|partition by|include perfetto module|create|pragma)\b)/i;

// Building elements

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) if (child) element.append(visible(child));
  return element;
}

function coloured(sql) {
  const kind = (token) => ({ "-": "comment", "'": "string" })[token[0]] ?? "keyword";
  return sql.split(SQL_TOKEN).map((part, place) => (place % 2 ? make("span", kind(part), part) : part));
}

/** An element from `[tag, properties, ...children]`, as markup.py writes them. */
function build(node) {
  if (typeof node === "string") return node;
  const [tag, properties, ...children] = node;
  const inner = (child) => (properties.className === "sql" && !Array.isArray(child) ? coloured(child) : build(child));
  const element = Object.assign(make(tag, ""), properties);
  for (const child of children.flatMap(inner)) element.append(visible(child));
  return tag === "table" ? make("div", "scroll", element) : element;
}

function fold(className, summary, content, open) {
  return Object.assign(make("details", className, make("summary", "", ...summary), ...content), { open });
}

function button(className, onclick, ...children) {
  return Object.assign(make("button", className, ...children), { type: "button", onclick });
}

function link(className, target, current, ...children) {
  const element = Object.assign(make("a", className, ...children), { href: address(target) });
  if (current) element.setAttribute("aria-current", "true");
  return element;
}

const note = (text) => make("p", "note", text);

// The state in the URL

const stateIn = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

function address(changes) {
  const state = Object.entries({ ...stateIn(location.hash), ...changes });
  return `#${new URLSearchParams(state.filter(([, value]) => value))}`;
}

function go(changes, how = "pushState") {
  if (address(changes) !== address({})) history[how](null, "", address(changes));
  show();
}

function show() {
  const state = stateIn(location.hash);
  for (const id of FILTERS) byId(id).value = state[id] ?? "";
  filter();
  const row = rows.find(({ dataset }) => dataset.case === state.case);
  const cell = row && cellsOf(row).find(({ dataset }) => dataset.arm === state.arm);
  if (cell) openTrial(row, cell, state.run);
  else dialog.close();
}

// Filters

const cellsOf = (row) => [...row.querySelectorAll("button")];
const dataOf = (cell) => (cell.data ??= JSON.parse(byId(cell.dataset.trials).textContent));
const textOf = (node) => (typeof node === "string" ? node : node.slice(2).map(textOf).join(""));

function searchable(row, trial) {
  const graders = trial.graders.map(({ name }) => name);
  const answer = [trial.written, trial.rendered].map((node) => textOf(node ?? ""));
  return [row.dataset.case, trial.reason, ...graders, ...trial.errors, ...answer].join("\n").toLowerCase();
}

/** For each of a cell's trials, whether the filters let it through. */
function admitted(row, cell) {
  const [words, outcome] = [byId("search").value.toLowerCase().match(/\S+/g) ?? [], byId("outcome").value];
  const has = (trial, word) => (trial.text ??= searchable(row, trial)).includes(word);
  return cell.dataset.standings
    .split(" ")
    .map((standing, place) => (!outcome || standing === outcome) && words.every((word) => has(dataOf(cell).trials[place], word)));
}

function filter() {
  const tag = byId("tag").value;
  let trials = 0;
  for (const row of rows) {
    const tagged = !tag || [...row.querySelectorAll(".tag")].some(({ textContent }) => textContent === tag);
    for (const cell of cellsOf(row)) {
      const kept = tagged ? admitted(row, cell) : [];
      cell.disabled = !kept.includes(true);
      cell.querySelectorAll(".dots i").forEach((dot, place) => dot.classList.toggle("faint", !kept[place]));
      trials += kept.filter(Boolean).length;
    }
    row.hidden = cellsOf(row).every((cell) => cell.disabled);
  }
  const cases = rows.filter((row) => !row.hidden).length;
  byId("count").value = `${cases} of ${rows.length} cases, ${trials} trial${trials === 1 ? "" : "s"}`;
}

// One trial

function queryOf({ sql, says, rows: found, more }) {
  const table = ["table", {}, ...found.map((row) => ["tr", {}, ...row.map((text) => ["td", {}, text])])];
  return make(
    "div",
    "query",
    says && note(says),
    build(["pre", { className: "sql" }, sql]),
    found.length && build(table),
    more && note(`And ${more} more rows.`),
  );
}

function graderOf({ name, passed, scored, facts }, known, answer) {
  const [kind, word] = passed === null ? ["", "not run"] : passed ? ["passed", "pass"] : ["failed", "fail"];
  const marks = () => [...answer.querySelectorAll("mark")];
  const showEvidence = () => {
    marks().forEach((mark) => mark.classList.toggle("lit", mark.owners.includes(name)));
    answer.querySelector(".lit")?.scrollIntoView({ block: "center" });
  };
  const [gist] = facts.filter(([what]) => what === "said" || what === "evidence").map(([, text]) => text);
  const open = scored && passed === false;
  const summary = [
    make("span", `badge ${kind}`, word),
    make("b", "", name),
    !scored && make("span", "note", "not scored"),
    make("span", "note gist", gist),
  ];
  const content = [
    make("dl", "", ...facts.flatMap(([what, text]) => [make("dt", "", what), make("dd", "", text)])),
    marks().some(({ owners }) => owners.includes(name)) && button("plain", showEvidence, "Show in the answer"),
    known?.criteria && fold("criteria", ["Criteria"], [make("pre", "prose", known.criteria)], open),
    known?.truth.length && fold("truth", ["Truth"], known.truth.map(queryOf), open),
    known?.naive.length && fold("naive", ["Naive methods"], known.naive.map(queryOf), false),
  ];
  return fold("grader", summary, content, open);
}

function answerOf({ written, rendered, answerCut }) {
  const body = make("div", "answer markdown", written ? build(rendered ?? written) : note("No answer."));
  let isRendered = true;
  const toggle = ({ target }) => {
    isRendered = !isRendered;
    body.replaceChildren(build(isRendered ? rendered : written));
    target.textContent = isRendered ? "Show as written" : "Show rendered";
  };
  return make(
    "section",
    "",
    make("div", "titled", make("h3", "", "Answer"), rendered && button("plain", toggle, "Show as written")),
    body,
    answerCut && note(`${answerCut} more characters are in final_answer.md.`),
  );
}

function stepOf({ message, tool, notes, failed, folded, input, output }) {
  if (message) return make("div", "message markdown", build(message));
  const summary = [
    make("b", "", tool),
    failed && make("span", "badge failed", "error"),
    make("span", "note", notes.join(" · ")),
    make("span", "note gist", textOf(input).slice(0, 200)),
  ];
  const content = [build(input), output && make("pre", "output", output)];
  return fold(failed ? "call failed" : "call", summary, content, failed || !folded);
}

function stepsOf({ steps, stepsCut, recorded }) {
  const calls = steps?.filter(({ tool }) => tool).length;
  const lack = !recorded
    ? "Tool calls were not recorded."
    : !steps
      ? "Its tool calls are in transcript.jsonl, not in this page."
      : !calls && "No tool calls.";
  return make(
    "section",
    "steps",
    make("h3", "", calls ? `Tool calls (${calls})` : "Tool calls"),
    lack && note(lack),
    ...(steps ?? []).map(stepOf),
    stepsCut && note(`${stepsCut} more steps are in transcript.jsonl.`),
  );
}

/** The trial that the filters let through and that most needs a look. */
function firstToRead(trials, kept) {
  const order = Object.keys(STANDINGS);
  const candidates = kept.includes(true) ? trials.filter((_, place) => kept[place]) : [...trials];
  return candidates.sort((a, b) => order.indexOf(a.standing) - order.indexOf(b.standing) || a.score - b.score)[0];
}

function openTrial(row, cell, run) {
  const { prompt, graders, trials } = dataOf(cell);
  const kept = admitted(row, cell);
  const trial = trials.find(({ name }) => name === run) ?? firstToRead(trials, kept);
  if (trial.name !== run) history.replaceState(null, "", address({ run: trial.name }));
  const armTab = (other) => link("", { arm: other.dataset.arm, run: "" }, other === cell, other.dataset.arm);
  const runTab = ({ name, standing }, place) => {
    const dot = make("span", "dots", make("i", standing));
    const tab = link(kept[place] ? "" : "faint", { run: name }, name === trial.name, dot, name);
    return Object.assign(tab, { title: STANDINGS[standing] });
  };
  const focused = [...dialog.querySelectorAll("nav")].find((tabs) => tabs.contains(document.activeElement));
  const answer = answerOf(trial);
  byId("trials-title").textContent = `${row.dataset.case} · ${cell.dataset.arm}`;
  byId("arms").replaceChildren(...cellsOf(row).map(armTab));
  byId("runs").replaceChildren(...trials.map(runTab));
  const badge = make("span", `badge ${trial.standing}`, STANDINGS[trial.standing]);
  byId("trials-body").replaceChildren(
    make(
      "article",
      "trial",
      make("p", "standing", badge, " ", make("span", "note", trial.facts.join(" · "))),
      trial.reason && make("p", "reason", trial.reason),
      make("section", "graders", ...trial.graders.map((grader) => graderOf(grader, graders[grader.name], answer))),
      prompt && make("section", "", make("h3", "", "Prompt"), make("pre", "prose prompt", prompt)),
      answer,
      stepsOf(trial),
      make("p", "note folder", trial.folder),
    ),
  );
  if (!dialog.open) dialog.showModal();
  focused?.querySelector("[aria-current]").focus();
  dialog.scrollTop = 0;
}

// Events

function moveFocus(event) {
  const from = event.target.closest("td");
  const step = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
  if (!from || !step || event.altKey || event.metaKey) return;
  const line = ["ArrowUp", "ArrowDown"].includes(event.key)
    ? rows.filter((row) => !row.hidden).map((row) => row.cells[from.cellIndex])
    : [...from.parentElement.cells];
  const stops = line.map((cell) => cell.querySelector("button:enabled")).filter(Boolean);
  stops[stops.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

function followClick(event) {
  const [cell, anchor] = ["#matrix button", 'a[href^="#"]'].map((kind) => event.target.closest(kind));
  if (cell) return go({ case: cell.closest("tr").dataset.case, arm: cell.dataset.arm, run: "" });
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const section = byId(anchor.hash.slice(1));
  if (!section) return go({ ...NO_TRIAL, ...stateIn(anchor.hash) });
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

// The trials stand at the end of the file, so that the page shows before they have loaded.
addEventListener("DOMContentLoaded", () => {
  const filters = () => Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
  document.querySelector(".filters").addEventListener("input", () => go(filters(), "replaceState"));
  document.addEventListener("click", followClick);
  byId("matrix").addEventListener("keydown", moveFocus);
  dialog.addEventListener("close", () => dialog.open || go(NO_TRIAL));
  dialog.addEventListener("mousedown", ({ target, offsetX }) => {
    if (target === dialog && offsetX < 0) dialog.close();
  });
  addEventListener("popstate", show);
  show();
});
