"use strict";
// Text from agents and traces enters the page only through `make`, as text nodes.

const byId = (id) => document.getElementById(id);
const rows = [...byId("matrix").tBodies[0].rows];
const dialog = byId("trials");
const OPEN_TRIALS = 3;

/** These would not show, or would make an answer read otherwise than it was graded. */
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spelt = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
const visible = (child) => (typeof child === "string" ? child.replace(CONTROL, spelt) : child);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean).map(visible));
  return element;
}

/** A fold whose content is built when it is first opened. */
function fold(className, summary, content, open = false) {
  const element = make("details", className, make("summary", "", ...summary));
  const fill = () => element.children.length > 1 || element.append(...content().filter(Boolean));
  element.addEventListener("toggle", fill);
  element.open = open;
  if (open) fill();
  return element;
}

function filter() {
  const [search, tag, outcome] = ["search", "tag", "outcome"].map((id) => byId(id).value);
  for (const row of rows) {
    const cells = [...row.querySelectorAll("button")];
    for (const cell of cells) {
      cell.disabled = Boolean(outcome) && !cell.dataset.standings.split(" ").includes(outcome);
    }
    const tags = [...row.querySelectorAll(".tag")].map((element) => element.textContent);
    row.hidden =
      cells.every((cell) => cell.disabled) ||
      (Boolean(tag) && !tags.includes(tag)) ||
      !row.dataset.case.toLowerCase().includes(search.trim().toLowerCase());
  }
  byId("count").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} cases`;
}

function answerOf(trial) {
  const pieces = trial.answer.map(([text, owners]) => {
    if (!owners.length) return text;
    const graders = owners.map((place) => trial.graders[place]);
    const failed = graders.some(([, passed]) => passed === false);
    const mark = make("mark", failed ? "failed" : "passed", text);
    mark.title = graders.map(([name]) => name).join(", ");
    mark.dataset.owners = owners.join(" ");
    return mark;
  });
  const answer = make("pre", "answer");
  pieces.forEach((piece) => answer.append(visible(piece)));
  return answer;
}

function graderOf([name, passed, scored, evidence], place, answer) {
  const marks = [...answer.querySelectorAll(`mark[data-owners~="${place}"]`)];
  const title = make(marks.length ? "button" : "b", "", name);
  if (marks.length) {
    title.title = "Show its evidence in the answer";
    title.addEventListener("click", () => {
      answer.querySelectorAll("mark").forEach((m) => m.classList.toggle("lit", marks.includes(m)));
      marks[0].scrollIntoView({ block: "nearest" });
    });
  }
  const [kind, word] = passed === null ? ["", "not run"] : passed ? ["passed", "pass"] : ["failed", "fail"];
  const note = make("span", "note", scored ? evidence : `(not scored) ${evidence}`);
  return make("li", "", make("span", `badge ${kind}`, word), make("div", "", title, " ", note));
}

function callsOf(trial) {
  if (!trial.calls) return make("p", "note", "Its tool calls are in transcript.jsonl, not in this page.");
  if (!trial.callCount) return make("p", "note", "No tool calls.");
  const first = trial.calls.length < trial.callCount ? `, the first ${trial.calls.length} shown` : "";
  return fold("calls", [`Tool calls (${trial.callCount}${first})`], () =>
    trial.calls.map(([name, input, output, failed]) =>
      make(
        "div",
        "call",
        make("b", "", name, failed && " ", failed && make("span", "badge failed", "error")),
        make("pre", "", input),
        output && make("pre", "output", output),
      ),
    ),
  );
}

function trialOf(trial, place) {
  const option = [...byId("outcome").options].find(({ value }) => value === trial.standing);
  const summary = [
    make("b", "", trial.name),
    make("span", `badge ${trial.standing}`, option.dataset.text),
    make("span", "note", trial.facts.join(" · ")),
  ];
  const content = () => {
    const answer = answerOf(trial);
    return [
      trial.reason && make("p", "reason", trial.reason),
      trial.answer.length ? answer : make("p", "note", "No answer."),
      trial.answerCut && make("p", "note", `${trial.answerCut} more characters are in final_answer.md.`),
      make("ul", "graders", ...trial.graders.map((grader, at) => graderOf(grader, at, answer))),
      callsOf(trial),
      make("p", "note folder", trial.folder),
    ];
  };
  return fold("trial", summary, content, place < OPEN_TRIALS);
}

function openCell(button) {
  // The trials stand at the end of the file, so that the page shows before they have loaded.
  if (document.readyState === "loading") {
    return addEventListener("DOMContentLoaded", () => openCell(button));
  }
  const cell = JSON.parse(byId(button.dataset.trials).textContent);
  const outcome = byId("outcome").value;
  const trials = cell.trials.filter((trial) => !outcome || trial.standing === outcome);
  const truth = cell.truth.flatMap(([name, queries]) =>
    queries.map((sql) => make("div", "call", make("b", "", name), make("pre", "", sql))),
  );
  const hidden = cell.trials.length - trials.length;
  const parts = [
    cell.prompt && make("pre", "prompt", cell.prompt),
    truth.length && fold("truth", ["Truth SQL"], () => truth),
    hidden && make("p", "note", `The outcome filter hides ${hidden} of ${cell.trials.length} trials.`),
    ...trials.map(trialOf),
  ];
  byId("trials-title").textContent = cell.title;
  byId("trials-body").replaceChildren(...parts.filter(Boolean));
  dialog.showModal();
  dialog.scrollTop = 0;
}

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

document.querySelector(".filters").addEventListener("input", filter);
byId("matrix").addEventListener("keydown", moveFocus);
byId("matrix").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button) openCell(button);
});
dialog.addEventListener("mousedown", ({ target, offsetX }) => {
  if (target === dialog && offsetX < 0) dialog.close();
});
filter();
